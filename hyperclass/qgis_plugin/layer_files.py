"""A file that the command can read, for a layer as QGIS shows it."""

from __future__ import annotations

import re
import uuid
from pathlib import Path
from typing import Any

from qgis import core

_LAYER_MARK = "|layername="
_AREAS = ("AOI", "MASK")


def path_of(
    value: Any, spec: dict[str, Any], context: core.QgsProcessingContext, feedback: core.QgsProcessingFeedback
) -> str:
    """Text that is no layer, such as a product's folder, a glob or a box, is the command's to read."""
    chosen = value if isinstance(value, core.QgsProcessingFeatureSourceDefinition) else None
    source = chosen.source.valueAsString(context.expressionContext())[0] if chosen else value
    narrowed = chosen and (
        chosen.selectedFeaturesOnly or chosen.featureLimit >= 0 or getattr(chosen, "filterExpression", "")
    )
    layer = source
    if not isinstance(source, core.QgsMapLayer):
        source, kinds = str(source), core.QgsProcessingUtils.LayerHint
        # Only QGIS understands a filter, or the address of a database.
        of_qgis = narrowed or re.search(r"\|(?!layername=[^|]*$)|^\w+://\w+=|^file:|dbname=", source)
        hint = kinds.UnknownType if spec["kind"] == "features" else kinds.Raster
        layer = core.QgsProcessingUtils.mapLayerFromString(source, context, bool(of_qgis), hint)
    if isinstance(layer, core.QgsVectorLayer):
        if not narrowed and _is_as_saved(layer, spec["name"] in _AREAS):
            return layer.source()
        if chosen and chosen.selectedFeaturesOnly and not layer.selectedFeatureCount():
            raise core.QgsProcessingException(
                f"Nothing is selected in {layer.name()}. Select features, or untick Selected features only."
            )
        features = core.QgsProcessingUtils.variantToSource(value, context)
        return _copy(layer, features, _folder(spec["name"]), context, feedback)
    path = source if layer is None else _raster_file(layer, spec["kind"] != "map", feedback)
    # The top layer of a map's group is a view of the map.
    return re.sub(r"\.rejections\.vrt$", ".tif", path) if spec["kind"] == "map" else path


def _raster_file(layer: core.QgsMapLayer, is_data: bool, feedback: core.QgsProcessingFeedback) -> str:
    if layer.providerType() != "gdal":
        raise core.QgsProcessingException(
            f"{layer.name()} is no raster file. Save it as one with Export > Save As, and choose that."
        )
    provider = layer.dataProvider()
    hidden = any(provider.userNoDataValues(band + 1) for band in range(layer.bandCount()))
    if is_data and (hidden or layer.crs() != provider.crs()):
        feedback.pushWarning(
            f"QGIS shows {layer.name()} with a CRS or no-data value that its file does not state, and "
            "hyperclass reads the file. To keep them, save it with Export > Save As, and choose that."
        )
    return layer.source()


def _is_as_saved(layer: core.QgsVectorLayer, is_area: bool) -> bool:
    """The columns of other formats than GeoPackage may be read with QGIS's settings, such as an encoding."""
    path, _, name = layer.source().partition(_LAYER_MARK)
    provider = layer.dataProvider()
    return (
        layer.providerType() == "ogr"
        and path.lower().endswith((".gpkg", ".shp", ".geojson", ".fgb") if is_area else ".gpkg")
        and "|" not in name
        and not layer.isModified()
        and layer.fields().names() == provider.fields().names()  # nothing is joined or calculated
        and layer.crs() == provider.crs()
    )


def _folder(parameter: str) -> Path:
    """A map opens its scene again with its area and mask, so those outlast the session."""
    lasting = Path(core.QgsApplication.qgisSettingsDirPath(), "hyperclass-areas")
    parent = lasting if parameter in _AREAS else Path(core.QgsProcessingUtils.tempFolder())
    (folder := parent / uuid.uuid4().hex[:12]).mkdir(parents=True)
    return folder


def _copy(
    layer: core.QgsVectorLayer,
    features: core.QgsProcessingFeatureSource,
    folder: Path,
    context: core.QgsProcessingContext,
    feedback: core.QgsProcessingFeedback,
) -> str:
    """Under the layer's name and its features' ids, by which messages speak of them."""
    path = str(folder / (re.sub(r"[^\w -]+", "_", layer.name() or "layer")[:60] + ".gpkg"))
    keys = layer.primaryKeyAttributes() if layer.storageType() == "GPKG" else []  # which are the ids
    columns = [field for index, field in enumerate(layer.fields()) if index not in keys]
    fields = core.QgsFields()
    numbered = core.QgsVectorLayer(
        "None?field=qgis_id:long", "", "memory"
    )  # Qt 5 and 6 name types differently
    for field in [*numbered.fields(), *columns]:
        fields.append(field)
    options = core.QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName = "GPKG", "features"
    options.layerOptions = ["FID=qgis_id", "GEOMETRY_NAME=qgis_shape", "SPATIAL_INDEX=NO"]
    shapes = core.QgsWkbTypes.Type.Unknown if layer.isSpatial() else core.QgsWkbTypes.Type.NoGeometry
    writer = core.QgsVectorFileWriter.create(
        path, fields, shapes, layer.crs(), context.transformContext(), options
    )
    features.setInvalidGeometryCheck(
        core.QgsFeatureRequest.InvalidGeometryCheck.GeometryNoCheck
    )  # we mend them
    last = max(layer.allFeatureIds(), default=0)
    for feature in features.getFeatures():
        if feedback.isCanceled():
            break
        number = feature.id() if feature.id() >= 0 else max(last, 0) - feature.id()  # unsaved ones count down
        copy = core.QgsFeature(fields)
        copy.setGeometry(feature.geometry())
        copy.setAttributes([number, *(feature[field.name()] for field in columns)])
        if not writer.addFeature(copy):
            raise core.QgsProcessingException(
                f"Cannot copy {layer.name()} to {path}: {writer.errorMessage()}"
            )
    del writer  # which closes the file
    return path
