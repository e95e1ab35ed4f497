from tests.plc.conftest import bench, make_bench

__all__ = ["bench", "make_bench"]
