<qgis>
  <pipe>
    <rasterrenderer type="paletted" band="1">
      <colorPalette>
        <paletteEntry value="1" label="1" color="#2b6cc4" />
        <paletteEntry value="2" label="2" color="#1b7837" />
        <paletteEntry value="3" label="3" color="#e8d77a" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>