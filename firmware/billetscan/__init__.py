"""Firmware that finds surface flaws on steel billets and tells the PLC where to paint."""
