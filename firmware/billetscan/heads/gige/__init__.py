"""GigE Vision 3D heads, on Aravis."""
