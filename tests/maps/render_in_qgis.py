"""Run by the Python that has QGIS: draw layers in another CRS, and report the colours at given points.

Reads {"source", "points", "png"} as JSON from its argument. Points are in the map's CRS.
"""

import json
import sys

from qgis import core
from qgis.PyQt.QtCore import QSize


def draw(layers, own_crs, points):
    settings = core.QgsMapSettings()
    settings.setLayers(layers)
    settings.setOutputSize(QSize(900, 900))
    if own_crs.isValid():
        settings.setDestinationCrs(core.QgsCoordinateReferenceSystem("EPSG:3035"))
    settings.setExtent(settings.fullExtent())
    job = core.QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    image = job.renderedImage()
    there = core.QgsCoordinateTransform(own_crs, settings.destinationCrs(), core.QgsProject.instance())
    spots = (settings.mapToPixel().transform(there.transform(core.QgsPointXY(*point))) for point in points)
    return image, [image.pixelColor(int(spot.x()), int(spot.y())).name() for spot in spots]


def legend_of(layer):
    if isinstance(layer, core.QgsVectorLayer):
        return [item.label() for item in layer.renderer().legendSymbolItems()]
    return [label for label, _ in layer.legendSymbologyItems()]


def main(source, points, png):
    project = core.QgsProject.instance()
    root = project.layerTreeRoot()
    if source.endswith(".qlr"):
        core.QgsLayerDefinition.loadLayerDefinition(source, project, root)
    elif source.endswith(".tif"):
        project.addMapLayer(core.QgsRasterLayer(source, "map"))
    else:
        project.addMapLayer(core.QgsVectorLayer(source, "map"))
    crs = root.layerOrder()[0].crs()
    layers = {
        layer.name(): {
            "legend": legend_of(layer),
            "colours": draw([layer], crs, points)[1],
        }
        for layer in root.layerOrder()
    }
    image, colours = draw(root.checkedLayers(), crs, points)
    image.save(png)
    print(json.dumps({"layers": layers, "colours": colours}))


application = core.QgsApplication([], False)
application.initQgis()
main(**json.loads(sys.argv[1]))
application.exitQgis()
