import pytest

from tests.helpers import write
from trtview.worker.cuda.telemetry import JetsonMonitor


def test_a_jetsons_sysfs(tmp_path):
    gpu, zone = tmp_path / "class/devfreq/17000000.ga10b", tmp_path / "class/thermal/thermal_zone1"
    for folder in (gpu / "device", zone, tmp_path / "class/devfreq/15340000.vic"):
        folder.mkdir(parents=True)
    for folder, name, text in (
        (gpu, "cur_freq", "306000000\n"),
        (gpu, "device/load", "425"),
        (zone, "type", "GPU-therm"),
        (zone, "temp", "41500"),
    ):
        write(folder, name, text)
    monitor = JetsonMonitor(tmp_path)
    assert monitor.read() == {"sm_mhz": 306, "temperature_c": 41.5, "busy_percent": 42.5}
    with pytest.raises(FileNotFoundError):
        JetsonMonitor(tmp_path / "class")
