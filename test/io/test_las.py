import struct

import laspy
import numpy as np
import pytest
from bag_helpers import result_for
from laspy.vlrs.vlrlist import VLRList
from pyproj import CRS

from fs_pcseg_ros import InputError
from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.palette import class_colour
from fs_pcseg_ros.io.writers import check_writable, write_cloud

US_FOOT = 1200 / 3937


def survey(point_format=6, version="1.4"):
    file = laspy.create(point_format=point_format, file_version=version)
    file.header.scales, file.header.offsets = [0.001] * 3, [0, 0, 0]
    file.x, file.y, file.z = np.array([[10, 11.0], [59.5, 60.5], [1, 2.0]])
    return file


def wkt(text, owner="LASF_Projection"):
    return laspy.VLR(owner, 2112, record_data=text.encode() + b"\0")


def geo_keys(keys):
    words = [1, 1, 0, len(keys), *(word for key, value in keys.items() for word in (key, 0, 1, value))]
    return laspy.VLR("LASF_Projection", 34735, record_data=struct.pack(f"<{len(words)}H", *words))


SYSTEMS = {
    "WKT 2 in US feet": (wkt(CRS("EPSG:2263").to_wkt()), [US_FOOT] * 3),
    "liblas": (wkt(CRS("EPSG:2263").to_wkt("WKT1_GDAL"), "liblas"), [US_FOOT] * 3),
    "heights alone in feet": (wkt(CRS("EPSG:26918+6360").to_wkt("WKT1_GDAL")), [1, 1, US_FOOT]),
    "WKT that PROJ refuses": (wkt('PROJCS["site",UNIT["Foot",0.3048]]'), [0.3048] * 3),
    "degrees": (wkt(CRS("EPSG:4326").to_wkt()), [55800, 111412, 1]),
    "a projection's code": (geo_keys({1024: 1, 3072: 2263}), [US_FOOT] * 3),
    "units' codes": (geo_keys({1024: 1, 2048: 4269, 3072: 32767, 3076: 9002, 4099: 9001}), [0.3048, 0.3048, 1]),
    "a vertical datum's code": (geo_keys({1024: 1, 3072: 32632, 4096: 5103}), [1, 1, 1]),
    "degrees by code": (geo_keys({1024: 2, 2048: 4326}), [55800, 111412, 1]),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_the_coordinate_system_gives_the_units(name, tmp_path):
    record, metres = SYSTEMS[name]
    file = survey()
    file.header.vlrs.append(record)
    file.write(tmp_path / "in.las")
    write_cloud(tmp_path / "out.las", read_cloud(tmp_path / "in.las"), result_for(2))
    back = read_cloud(tmp_path / "out.las")
    np.testing.assert_allclose(np.ptp(back.cloud.xyz, axis=0), metres, rtol=1e-5 if metres[0] > 1 else 1e-9)
    assert back.fields["x"].tolist() == [10, 11]


def test_up_is_away_from_the_earth_in_a_geocentric_system(tmp_path):
    file = survey()
    file.header.vlrs.append(wkt(CRS("EPSG:4978").to_wkt()))
    file.write(tmp_path / "in.las")
    up = read_cloud(tmp_path / "in.las").cloud.pose[2, :3]
    np.testing.assert_allclose(up, file.xyz[0] / np.linalg.norm(file.xyz[0]), atol=1e-9)


def test_a_unit_that_is_in_doubt_must_be_named(tmp_path):
    file = survey()
    file.header.vlrs.append(wkt('COMPD_CS[UNIT["foot",0.3048],UNIT["metre",1]]'))
    file.write(tmp_path / "in.las")
    with pytest.raises(InputError, match="--unit"):
        read_cloud(tmp_path / "in.las")
    assert read_cloud(tmp_path / "in.las", unit="ft").cloud.xyz[0, 0] == 3.048


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize("point_format", range(11))
def test_every_bit_of_every_point_format_is_written_back(point_format, suffix, tmp_path):
    file = survey(point_format)
    file.add_extra_dim(laspy.ExtraBytesParams("range", "u2", "metres", scales=np.array([0.01]), offsets=np.array([5])))
    file.add_extra_dim(laspy.ExtraBytesParams("Raw bytes", "5u1"))
    raw = file.points.array.view(np.uint8)
    raw[:] = np.random.default_rng(point_format).integers(0, 120, len(raw))
    file.header.file_source_id = 7
    file.header.vlrs.append(laspy.VLR("maker", 1, record_data=b"settings"))
    file.evlrs = VLRList([laspy.VLR("maker", 2, record_data=b"trajectory")])
    file.write(tmp_path / "in.las")
    (tmp_path / "in.las").write_bytes((tmp_path / "in.las").read_bytes().replace(b"OTHER", b"B\xfcro "))

    write_cloud(tmp_path / f"out{suffix}", read_cloud(tmp_path / "in.las"), result_for(2))
    back = laspy.read(tmp_path / f"out{suffix}")
    for name in file.points.array.dtype.names:
        assert np.array_equal(back.points.array[name], file.points.array[name]), name
    assert back.header.file_source_id == 7 and back.header.system_identifier == b"B\xfcro "
    assert [r.record_data for r in (*back.vlrs, *back.evlrs) if r.user_id == "maker"] == [b"settings", b"trajectory"]


def test_version_1_0_is_written_back_and_black_is_painted(tmp_path):
    survey(1, "1.1").write(tmp_path / "old.las")
    data = (tmp_path / "old.las").read_bytes()
    (tmp_path / "old.las").write_bytes(data[:25] + b"\0" + data[26:])
    survey(7).write(tmp_path / "black.las")
    result = result_for(2)
    for name in ("old.las", "black.las"):
        write_cloud(tmp_path / "out.las", read_cloud(tmp_path / name), result)
        assert tuple(read_cloud(tmp_path / "out.las").cloud.rgb[0]) == class_colour(result.labels[0])


def test_what_cannot_be_written_is_known_without_a_result(tmp_path):
    file = survey(9)
    file.header.global_encoding.waveform_data_packets_internal = True
    file.write(tmp_path / "in.las")
    with pytest.raises(InputError, match=r"out\.las: the input's waveforms"):
        check_writable(tmp_path / "out.las", read_cloud(tmp_path / "in.las"))
