"""The models that come with the package. Importing this loads no kernel."""

from pathlib import Path

SHIPPED = Path(__file__).parent.parent / "models"


def list_shipped_models() -> dict[str, Path]:
    """Each file by its model's name."""
    return {path.stem: path for path in SHIPPED.glob("*.json")}
