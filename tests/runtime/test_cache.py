import os


def entry_of(key, data):
    checksum = key
    for byte in data:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    return len(data).to_bytes(8, "little") + checksum.to_bytes(8, "little") + data


def test_the_oldest_entries_go_when_the_cache_is_full(scenario, tmp_path):
    files = {
        "0000000000000001.gpuspv": entry_of(1, b"old"),
        "0000000000000002.gpuspv": b"old, and not written by gpuspv",
        "notes.txt": entry_of(0, b"old"),
        "0000000000000003.gpuspv": b"",
        "0000000000000004.gpuspv": entry_of(4, b"new"),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    os.truncate(tmp_path / "0000000000000003.gpuspv", 256 << 20)
    for time, name in enumerate(files):
        os.utime(tmp_path / name, (time, time))
    scenario("report_cache_use", "vulkan", GPUSPV_CACHE=str(tmp_path))
    assert [name for name in files if not (tmp_path / name).exists()] == ["0000000000000001.gpuspv"]


def test_the_cache_is_used_and_survives_damage(scenario, api, tmp_path):
    def use():
        return scenario("report_cache_use", api, GPUSPV_CACHE=str(tmp_path / "new" / "cache"))

    assert use() == "compiled\n"
    assert use() == "loaded\n"
    [entry] = (tmp_path / "new" / "cache").iterdir()
    good = entry.read_bytes()
    flipped = good[:-1] + bytes([good[-1] ^ 1])
    for damaged in (good[: len(good) // 2], flipped, b"\xff" * 99):
        entry.write_bytes(damaged)
        assert use() == "compiled\n"
    assert use() == "loaded\n"


def test_another_devices_entry_is_not_loaded(scenario, tmp_path):
    entries = {}
    for api in ("vulkan", "opencl"):
        scenario("report_cache_use", api, GPUSPV_CACHE=str(tmp_path / api))
        [entries[api]] = (tmp_path / api).iterdir()
    entries["vulkan"].write_bytes(entries["opencl"].read_bytes())
    assert (
        scenario("report_cache_use", "vulkan", GPUSPV_CACHE=str(tmp_path / "vulkan"))
        == "compiled\n"
    )


def test_a_cache_that_cannot_be_written_is_no_error(scenario, tmp_path):
    (tmp_path / "file").write_text("mine")
    assert (
        scenario("report_cache_use", "vulkan", GPUSPV_CACHE=str(tmp_path / "file")) == "compiled\n"
    )
    assert (tmp_path / "file").read_text() == "mine"
