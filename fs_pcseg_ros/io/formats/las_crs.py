"""The units and the up direction that a LAS file's coordinate reference system declares, through pyproj."""

import re
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry.rigid import upright_pose
from ..fields import Columns
from ..units import METRES, Scale, metres_per_degree, unit_name

_WKT_RECORD = 2112
_WKT_OWNERS = ("LASF_Projection", "liblas")
_WKT_UNIT = re.compile(r'UNIT\s*\[\s*"([^"]*)"\s*,\s*([\d.]+)')

# GeoTIFF keys, from OGC 19-008r4
_MODEL_TYPE = 1024
_GEODETIC_CRS = 2048
_PROJECTED_CRS = 3072
_LINEAR_UNIT = 3076
_VERTICAL_CRS = 4096
_VERTICAL_UNIT = 4099
_GEOGRAPHIC_MODEL = 2
_GEOCENTRIC_MODEL = 3
_EPSG_CODES = range(1024, 32767)


def declared_frame(header: Any, fields: Columns) -> tuple[Scale, np.ndarray | None]:
    """The file's scale and `Cloud.pose`. A file with no coordinate system is in metres, and has no pose."""
    records = [*header.vlrs, *(header.evlrs or ())]
    texts = (r.record_data_bytes() for r in records if r.record_id == _WKT_RECORD and r.user_id in _WKT_OWNERS)
    wkt = next(filter(None, (text.decode(errors="replace").strip("\0 \r\n'\"") for text in texts)), None)
    keys = {key.id: key.value_offset for record in records for key in getattr(record, "geo_keys", ())}
    if not (wkt or keys):
        return METRES, None

    from pyproj.exceptions import CRSError

    if not wkt:
        return _from_geotiff(keys, fields)
    try:
        return _from_wkt(wkt, fields)
    except CRSError:
        return _from_geotiff(keys, fields) if keys else (_from_broken_wkt(wkt), None)


def local_crs_record(scale: Scale) -> Any:
    """A record that declares a unit, and no place on earth."""
    from laspy.vlrs.known import WktCoordinateSystemVlr

    unit = f'UNIT["{unit_name(scale)}",{scale[0]!r}]'
    return WktCoordinateSystemVlr(
        f'LOCAL_CS["local",LOCAL_DATUM["local",32767],{unit},AXIS["x",OTHER],AXIS["y",OTHER]]'
    )


def _from_wkt(wkt: str, fields: Columns) -> tuple[Scale, np.ndarray | None]:
    from pyproj import CRS

    crs = CRS.from_wkt(wkt)
    if crs.is_geocentric:
        return _geocentric(fields)
    heights = [axis.unit_conversion_factor for axis in crs.axis_info if axis.direction == "up"]
    horizontal = None if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
    scale = _scale(horizontal, heights[0] if heights else None, fields)
    return scale, None if crs.is_engineering else np.eye(4)  # A scanner's local system need not be upright.


def _from_broken_wkt(wkt: str) -> Scale:
    """Many programs write WKT that PROJ refuses. It is still clear enough if it has at most one unit of length."""
    units = _WKT_UNIT.findall(wkt)
    lengths = {float(factor) for name, factor in units if not name.lower().startswith("deg")}
    if len(lengths) > 1 or (units and not lengths):
        raise InputError("its coordinate system cannot be understood; --unit names the unit of its points")
    metres = lengths.pop() if lengths else 1.0
    return (metres, metres, metres)


def _from_geotiff(keys: dict[int, int], fields: Columns) -> tuple[Scale, np.ndarray | None]:
    if keys.get(_MODEL_TYPE) == _GEOCENTRIC_MODEL:
        return _geocentric(fields)
    horizontal = _unit_of_code(keys.get(_LINEAR_UNIT)) or _unit_of_crs(keys.get(_PROJECTED_CRS))
    vertical = _unit_of_code(keys.get(_VERTICAL_UNIT)) or _unit_of_crs(keys.get(_VERTICAL_CRS))
    only_geodetic = _MODEL_TYPE not in keys and _GEODETIC_CRS in keys and horizontal is None
    if keys.get(_MODEL_TYPE) == _GEOGRAPHIC_MODEL or only_geodetic:
        return _scale(None, vertical, fields), np.eye(4)
    on_a_map = keys.get(_PROJECTED_CRS, 0) in _EPSG_CODES
    return _scale(horizontal or 1.0, vertical, fields), np.eye(4) if on_a_map else None


def _scale(horizontal: float | None, vertical: float | None, fields: Columns) -> Scale:
    """`horizontal` is None for degrees. Heights with no unit of their own share that of x and y."""
    if horizontal is None:
        return (*metres_per_degree(fields["y"]), vertical or 1.0)
    return (horizontal, horizontal, vertical or horizontal)


def _geocentric(fields: Columns) -> tuple[Scale, np.ndarray | None]:
    """Up is away from the centre of the earth, to within a fifth of a degree."""
    position = [fields[axis][:1].sum() for axis in "xyz"]
    return METRES, upright_pose(position) if any(position) else None


def _unit_of_code(code: int | None) -> float | None:
    from pyproj.database import get_units_map

    units = get_units_map("EPSG", "linear").values()
    return next((unit.conv_factor for unit in units if unit.code == str(code)), None)


def _unit_of_crs(code: int | None) -> float | None:
    from pyproj import CRS
    from pyproj.database import get_codes

    # Old files give a datum's code where a vertical system's belongs, and that says nothing about units.
    known = any(str(code) in get_codes("EPSG", kind, True) for kind in ("PROJECTED_CRS", "VERTICAL_CRS"))
    return CRS.from_epsg(code).axis_info[0].unit_conversion_factor if code and known else None
