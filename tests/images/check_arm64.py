from tests.images.line import assert_finds_what_this_host_finds, assert_paints_the_billet


def test_it_boots_paints_and_finds_the_same_flaws(flashed):
    with flashed("arm64") as box:
        assert box.run("uname -m") == "aarch64\n"
        assert_paints_the_billet(box)
        assert_finds_what_this_host_finds(box)
