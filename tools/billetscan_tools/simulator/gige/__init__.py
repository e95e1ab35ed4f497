"""A simulated GigE Vision 3D head, on real GVCP and GVSP."""
