"""Sums the journal up over a span of time."""

from typing import Any

from billetscan.journal.reader import Journal

POSITION_BINS = 20

_IN_SPAN = "started_unix_s >= :since AND started_unix_s < :before"
_FLAWS = f"""FROM billets JOIN flaws ON flaws.billet_id = billets.id
    LEFT JOIN reviews ON reviews.billet_id = billets.id AND flaw = flaws.id WHERE {_IN_SPAN}"""
_STANDING_FLAWS = f"{_FLAWS} AND is_real IS NOT 0"

_QUERIES = {
    "billets": f"""
        SELECT CAST((started_unix_s - :since) / :step AS INTEGER) AS step, sum(verdict = 'good') AS good,
            sum(verdict = 'defective') AS defective, sum(verdict = 'uninspected') AS uninspected,
            avg(coverage) AS coverage
        FROM billets WHERE {_IN_SPAN} AND verdict IS NOT NULL GROUP BY 1""",
    "kinds": f"SELECT kind, count(*) AS flaws {_STANDING_FLAWS} GROUP BY 1",
    "heads": f"SELECT head, count(*) AS flaws {_STANDING_FLAWS} GROUP BY 1",
    "positions": f"""
        SELECT max(0, min(CAST((start_mm + end_mm) / 2 / length_mm * {POSITION_BINS} AS INTEGER),
            {POSITION_BINS - 1})) AS bin, count(*) AS flaws
        {_STANDING_FLAWS} AND length_mm > 0 GROUP BY 1""",
    "reviews": f"SELECT is_real, count(*) AS flaws {_FLAWS} AND is_real IS NOT NULL GROUP BY 1",
    "readings": """
        SELECT head, CAST((unix_s - :since) / :step AS INTEGER) AS step, avg(height_mm) AS height_mm,
            avg(noise_mm) AS noise_mm, avg(missing_share) AS missing_share, avg(jolt_mm) AS jolt_mm
        FROM readings WHERE unix_s >= :since AND unix_s < :before GROUP BY 1, 2""",
}


def trends(journal: Journal, since_unix_s: float, step_s: float, steps: int) -> dict[str, Any]:
    """Flaws that a review called false count only under `reviews`. Steps without a row are left out."""
    span = {"since": since_unix_s, "step": step_s, "before": since_unix_s + steps * step_s}
    tables = {name: journal.table(query, **span) for name, query in _QUERIES.items()}
    return {"since_unix_s": since_unix_s, "step_s": step_s, "steps": steps, **tables}
