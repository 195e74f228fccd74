"""Products built to their makers' documented layouts, around any stored values (band, y, x)."""

import json

import cases
import h5py
import numpy as np
from affine import Affine
from rasterio.crs import CRS

EAST, NORTH = cases.TRANSFORM.c, cases.TRANSFORM.f
LANDSAT_8 = "LC08_L2SP_192023_20240615_20240620_02_T1"
LANDSAT_7 = "LE07_L2SP_192023_20020615_20200916_02_T1"
SENTINEL_BANDS = ["B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B11", "B12"]


def envi(path, values, interleave="bsq", dtype="<i2", **header):
    order = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}[interleave]
    values.transpose(order).astype(dtype, order="C").tofile(path)
    count, height, width = values.shape
    fields = {
        "samples": width,
        "lines": height,
        "bands": count,
        "header_offset": 0,
        "file_type": "ENVI Standard",
        "data_type": {"i2": 2, "f4": 4}[dtype[1:]],
        "interleave": interleave,
        "byte_order": int(dtype[0] == ">"),
        "map_info": ["UTM", 1, 1, EAST, NORTH, 30, 30, 33, "North", "WGS-84"],
    } | header
    lines = [
        f"{key.replace('_', ' ')} = "
        + ("{" + ", ".join(map(str, value)) + "}" if np.ndim(value) else str(value))
        for key, value in fields.items()
    ]
    path.with_suffix(".hdr").write_text("\n".join(["ENVI", *lines, ""]))
    return path


def landsat(folder, values, quality, product=LANDSAT_8, transform=cases.TRANSFORM, **profile):
    folder = folder / product
    folder.mkdir()
    numbers = range(1, 8) if product.startswith("LC") else [1, 2, 3, 4, 5, 7]
    layers = {f"SR_B{n}": plane for n, plane in zip(numbers, values, strict=True)} | {"QA_PIXEL": quality}
    for name, plane in layers.items():
        stored = plane[None].astype("uint16")
        cases.write_raster(folder / f"{product}_{name}.TIF", stored, transform=transform, **profile)
    groups = {
        "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": (2.75e-5, -0.2),
        "LEVEL1_RADIOMETRIC_RESCALING": (2e-5, -0.1),
    }
    text = "".join(
        f"GROUP = {group}\n"
        + "".join(
            f"  REFLECTANCE_MULT_BAND_{n} = {gain}\n  REFLECTANCE_ADD_BAND_{n} = {add}\n" for n in numbers
        )
        + f"END_GROUP = {group}\n"
        for group, (gain, add) in groups.items()
    )
    (folder / f"{product}_MTL.txt").write_text(text)
    return folder


def sentinel2(folder, values, classes, offset=None, day="20240615", **profile):
    """The 20 m bands and the scene classes hold every other pixel."""
    product = folder / f"S2A_MSIL2A_{day}T101031_N0400_R022_T33UUU_{day}T150000.SAFE"
    layers = dict(zip(SENTINEL_BANDS, values, strict=True)) | {"SCL": classes.astype("uint8")}
    for name, plane in layers.items():
        metres = 10 if name in ("B02", "B03", "B04", "B08") else 20
        path = product / f"GRANULE/L2A_T33UUU/IMG_DATA/R{metres}m/T33UUU_{day}T101031_{name}_{metres}m.jp2"
        path.parent.mkdir(parents=True, exist_ok=True)
        stored, transform = (
            plane[None, :: metres // 10, :: metres // 10],
            Affine(metres, 0, EAST, 0, -metres, NORTH),
        )
        cases.write_raster(
            path, stored, driver="JP2OpenJPEG", transform=transform, reversible=True, quality=100, **profile
        )
    offsets = "".join(f'<BOA_ADD_OFFSET band_id="{n}">{offset}</BOA_ADD_OFFSET>' for n in range(13) if offset)
    (product / "MTD_MSIL2A.xml").write_text(
        f"<Product><BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE>{offsets}</Product>"
    )
    return product


def band_files(folder, pattern, layers, **profile):
    """One file for each layer, whose name fills the pattern."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in layers.items():
        cases.write_raster(folder / pattern.format(name), values.reshape(-1, *values.shape[-2:]), **profile)
    return folder


def hls(folder, values, fmask, sensor="L30", time="2024167T101031", **profile):
    """`values` are the seven bands that both sensors have. The others hold 7."""
    shared, others = {
        "L30": ("B01 B02 B03 B04 B05 B06 B07", "B09 B10 B11"),
        "S30": ("B01 B02 B03 B04 B8A B11 B12", "B05 B06 B07 B08 B09 B10"),
    }[sensor]
    layers = dict(zip(shared.split(), values, strict=True)) | {"Fmask": fmask.astype("uint8")}
    layers |= dict.fromkeys([*others.split(), "SAA", "SZA", "VAA", "VZA"], np.full_like(values[0], 7))
    granule = f"HLS.{sensor}.T33UUU.{time}.v2.0"
    band_files(folder / granule, granule + ".{}.tif", layers, **profile)
    for ending in (".jpg", ".cmr.xml", "_stac.json"):
        (folder / granule / f"{granule}{ending}").write_text("{}")
    return folder / granule


def sentinel2_l1c(folder, values, cloud, offset=None):
    """With an offset, clouds are a raster. Before that baseline they were outlines."""
    product = folder / "S2A_MSIL1C_20240615T101031_N0510_R022_T33UUU_20240615T150000.SAFE"
    granule, jp2 = (
        product / "GRANULE/L1C_T33UUU",
        {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100},
    )
    layers = dict(zip(SENTINEL_BANDS, values, strict=True))
    layers |= dict.fromkeys(["B01", "B09", "B10"], values[0]) | {"TCI": values[:3].astype("uint8")}
    band_files(granule / "IMG_DATA", "T33UUU_20240615T101031_{}.jp2", layers, **jp2)
    flags = np.array([cloud, np.zeros_like(cloud), ~cloud], "uint8")  # opaque, cirrus, snow
    masks = {"DETFOO_B01": flags[2]} | ({"CLASSI_B00": flags} if offset else {})
    band_files(granule / "QI_DATA", "MSK_{}.jp2", masks, **jp2)
    if not offset:
        (top, left), (bottom, right) = np.argwhere(cloud)[[0, -1]] + [[0], [1]]
        corners = (left, top), (right, top), (right, bottom), (left, bottom), (left, top)
        ring = " ".join("{} {}".format(*cases.TRANSFORM @ corner) for corner in corners)
        (granule / "QI_DATA/MSK_CLOUDS_B00.gml").write_text(
            '<Mask xmlns:gml="http://www.opengis.net/gml/3.2"><gml:Polygon><gml:exterior><gml:LinearRing>'
            f'<gml:posList srsDimension="2">{ring}</gml:posList>'
            "</gml:LinearRing></gml:exterior></gml:Polygon></Mask>"
        )
    offsets = "".join(
        f'<RADIO_ADD_OFFSET band_id="{n}">{offset}</RADIO_ADD_OFFSET>' for n in range(13) if offset
    )
    (product / "MTD_MSIL1C.xml").write_text(
        f"<Product><QUANTIFICATION_VALUE>10000</QUANTIFICATION_VALUE>{offsets}</Product>"
    )
    return product


def stac_item(folder, name, properties, offset=None):
    assets = {} if offset is None else {"blue": {"raster:bands": [{"scale": 0.0001, "offset": offset}]}}
    (folder / f"{name}.json").write_text(json.dumps({"id": name, "properties": properties, "assets": assets}))


def planetscope(folder, values, cloud, kind="AnalyticMS_SR", scene="20240615_101031_07_24a8_3B", tools=""):
    flags = np.zeros((8, *cloud.shape), "uint8")
    flags[1], flags[5], flags[6] = ~cloud, cloud, 90  # snow, cloud, confidence
    layers = {f"_{kind}" if kind else "": values.astype("uint16"), "_udm2": flags}
    band_files(folder, f"{scene}{{}}{tools}.tif", layers)
    (folder / f"{scene.removesuffix('_3B')}_metadata.json").write_text("{}")
    return folder


def enmap(folder, values, wavelengths, cloud, **profile):
    tags = "bandID", "FWHMOfBand", "GainOfBand", "OffsetOfBand"
    product = folder / "ENMAP01-____L2A-DT0000001867_20220724T104526Z_008_V010302_20230628T165614Z"
    return _dlr(product, values, wavelengths, tags, str.upper, ("QL_QUALITY_CLOUD", cloud[None]), profile)


def desis(folder, values, wavelengths, cloud, **profile):
    tags = "band", "wavelengthWidthOfBand", "gainOfBand", "offsetOfBand"
    flags = np.zeros((10, *cloud.shape), "uint8")
    flags[1], flags[5], flags[7] = ~cloud, cloud, 1  # clear land, cloud over land, water
    product = folder / "DESIS-HSI-L2A-DT0707652640_011-20220724T193259-V0220"
    return _dlr(product, values, wavelengths, tags, str.lower, ("QL_QUALITY-2", flags), profile)


def _dlr(product, values, wavelengths, tags, case, quality, profile):
    product.mkdir()
    band, width, gain, offset = tags
    bands = "".join(
        f"<{band}><wavelengthCenterOfBand>{centre}</wavelengthCenterOfBand><{width}>7</{width}>"
        f"<{gain}>0.0001</{gain}><{offset}>0</{offset}></{band}>"
        for centre in wavelengths
    )
    stem = product / product.name
    (product / f"{product.name}-METADATA.{case('xml')}").write_text(
        f"<level_X><base><startTime>2022-07-24T10:45:26Z</startTime></base><specific><bandCharacterisation>"
        f"{bands}</bandCharacterisation></specific><bandStatistics><{band}/></bandStatistics></level_X>"
    )
    cases.write_raster(f"{stem}-SPECTRAL_IMAGE.{case('tif')}", values, **profile)
    cases.write_raster(f"{stem}-{quality[0]}.{case('tif')}", quality[1].astype("uint8"), **profile)
    return product


def prisma(folder, values, wavelengths):
    """Reflectance is 0.8 * DN / 65535 up to 1000 nm, and 0.1 + 0.5 * DN / 65535 beyond."""
    path = folder / "PRS_L2D_STD_20220724101010_20220724101014_0001.he5"
    with h5py.File(path, "w") as file:
        for name, own, low, high in (
            ("Vnir", wavelengths <= 1000, 0, 0.8),
            ("Swir", wavelengths > 1000, 0.1, 0.6),
        ):
            cube = np.pad(
                values[own][::-1], [(2, 0), (0, 0), (0, 0)]
            )  # long to short, after two unused slots
            centres = np.pad(wavelengths[own][::-1], (2, 0)).astype("float32")
            file[f"HDFEOS/SWATHS/PRS_L2D_HCO/Data Fields/{name.upper()}_Cube"] = cube.transpose(
                1, 0, 2
            ).astype("uint16")
            file.attrs.update(
                {f"List_Cw_{name}": centres, f"List_Cw_{name}_Flags": (centres > 0).astype("uint8")}
            )
            file.attrs.update(
                {
                    f"List_Fwhm_{name}": 10.0 * (centres > 0),
                    f"L2Scale{name}Min": low,
                    f"L2Scale{name}Max": high,
                }
            )
        file.attrs.update(
            Epsg_Code=32633, Product_ULcorner_easting=EAST + 15, Product_ULcorner_northing=NORTH - 15
        )
    return path


def emit(folder, values, wavelengths, table=None):
    """`table` is the lookup table's rows and columns. By default the swath is turned by 30 degrees."""
    _, height, width = values.shape
    if table is None:
        side = int(0.87 * max(height, width) + 0.5 * min(height, width))
        turn = (
            Affine.translation(width / 2, height / 2)
            @ Affine.rotation(30)
            @ Affine.translation(-side / 2, -side / 2)
        )
        cols, rows = np.floor(turn @ np.meshgrid(np.arange(side), np.arange(side))).astype("int32")
        inside = (rows >= 0) & (rows < height) & (cols >= 0) & (cols < width)
        table = (rows + 1) * inside, (cols + 1) * inside
    path = folder / "EMIT_L2A_RFL_001_20220827T060753_9999999_999.nc"
    with h5py.File(path, "w") as file:
        file["reflectance"] = values.transpose(1, 2, 0).astype("float32")
        file["location/glt_y"], file["location/glt_x"] = table
        group = file.create_group("sensor_band_parameters")
        group["wavelengths"], group["fwhm"] = wavelengths, np.full(len(values), 8.5)
        group["good_wavelengths"] = ((wavelengths < 1325) | (wavelengths > 1435)).astype("uint8")
        file.attrs.update(
            geotransform=[61.64, 0.000542, 0, 36.39, 0, -0.000542], spatial_ref=CRS.from_epsg(4326).to_wkt()
        )
    return path


def neon(folder, values, wavelengths, **storage):
    path = folder / "NEON_D17_SJER_DP3_257000_4111000_reflectance.h5"
    with h5py.File(path, "w") as file:
        group = file.create_group("SJER/Reflectance")
        data = group.create_dataset("Reflectance_Data", data=values.transpose(1, 2, 0), **storage)
        data.attrs.update(Scale_Factor=10000.0, Data_Ignore_Value=-9999.0)
        group.attrs.update(Band_Window_1_Nanometers=[1340, 1445], Band_Window_2_Nanometers=[1790, 1955])
        group["Metadata/Spectral_Data/Wavelength"] = wavelengths
        group["Metadata/Coordinate_System/EPSG Code"] = "32633"
        group["Metadata/Coordinate_System/Map_Info"] = (
            f"UTM, 1.0, 1.0, {EAST}, {NORTH}, 30, 30, 33, North, WGS-84"
        )
    return path


def tanager(folder, values, wavelengths, cloud, **storage):
    path = folder / "20250510_005001_00_4001_ortho_sr_hdf5.h5"
    with h5py.File(path, "w") as file:
        fields = file.create_group("HDFEOS/GRIDS/HYP/Data Fields")
        data = fields.create_dataset("surface_reflectance", data=values.astype("float32"), **storage)
        good = ((wavelengths < 1340) | (wavelengths > 1445)).astype("uint8")
        data.attrs.update(
            wavelengths=wavelengths, fwhm=np.full(len(values), 5.5), good_wavelengths=good, _FillValue=-9999.0
        )
        fields["beta_cloud_mask"] = cloud.astype("uint8")
        fields["beta_cirrus_mask"] = fields["nodata_pixels"] = np.zeros(cloud.shape, "uint8")
        file["HDFEOS/GRIDS/HYP"].attrs["epsg_code"] = 32633
        east, south = cases.TRANSFORM @ cloud.shape[::-1]
        corners = f"\tUpperLeftPointMtrs=({EAST:f},{NORTH:f})\n\tLowerRightMtrs=({east:f},{south:f})\n"
        file["HDFEOS INFORMATION/StructMetadata.0"] = np.bytes_(corners)
    return path


def aviris_netcdf(folder, values, wavelengths, instrument="ang"):
    path = folder / f"{instrument}20220724t101010_002_L2A_OE_0b4f48b4_RFL_ORT.nc"
    with h5py.File(path, "w") as file:
        file["reflectance/reflectance"], file["reflectance/wavelength"] = (
            values.astype("float32"),
            wavelengths,
        )
        file["transverse_mercator"] = 0
        geotransform = " ".join(map(str, cases.TRANSFORM.to_gdal()))
        file["transverse_mercator"].attrs.update(
            GeoTransform=geotransform, spatial_ref=CRS.from_string(cases.CRS).to_wkt()
        )
    return path


def vrt(path, tiles, count, height, width, dtype="Float32"):
    """A mosaic as gdalbuildvrt writes it. `tiles` maps each file to its row, column, height and width."""
    bands = "".join(
        f'<VRTRasterBand dataType="{dtype}" band="{band}">'
        + "".join(
            f'<SimpleSource><SourceFilename relativeToVRT="1">{tile.name}</SourceFilename>'
            f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" xSize="{w}" ySize="{h}"/>'
            f'<DstRect xOff="{col}" yOff="{row}" xSize="{w}" ySize="{h}"/></SimpleSource>'
            for tile, (row, col, h, w) in tiles.items()
        )
        + "</VRTRasterBand>"
        for band in range(1, count + 1)
    )
    geotransform = ",".join(map(str, cases.TRANSFORM.to_gdal()))
    path.write_text(
        f'<VRTDataset rasterXSize="{width}" rasterYSize="{height}"><SRS>{cases.CRS}</SRS>'
        f"<GeoTransform>{geotransform}</GeoTransform>{bands}</VRTDataset>"
    )
    return path
