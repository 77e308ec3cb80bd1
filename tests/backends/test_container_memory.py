"""In a container, what is free is the limit less what is in use. File cache gives way."""

import pytest

from gpusmote.backends.cpu import memory

MB = 2**20
VERSIONS = {
    1: ("5:cpu:/\n4:memory:{}", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
    2: ("0::{}", "", "memory.max", "memory.current"),
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("own", "limited"), [("/", ""), ("/host/id", ""), ("/job/step", "job")])
def test_what_is_in_use_is_not_free(tmp_path, monkeypatch, version, own, limited):
    membership, controller, limit, use = VERSIONS[version]
    (tmp_path / "own").write_text(membership.format(own))
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    folder = tmp_path / controller / limited
    folder.mkdir(parents=True, exist_ok=True)
    (folder / limit).write_text(f"{1000 * MB}\n")
    (folder / use).write_text(f"{950 * MB}\n")
    counts = {"active_file": 100, "inactive_file": 200, "shmem": 50}
    prefix = "total_" * (version == 1)
    (folder / "memory.stat").write_text(
        "".join(f"{prefix}{name} {count * MB}\n" for name, count in counts.items())
    )
    assert memory.has_room(350 * MB) and not memory.has_room(351 * MB)

    (folder / limit).write_text("max\n" if version == 2 else f"{2**63 - 4096}\n")
    assert memory.has_room(351 * MB)
