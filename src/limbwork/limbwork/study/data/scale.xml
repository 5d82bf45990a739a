<?xml version="1.0" encoding="UTF-8"?>
<OpenSimDocument Version="40000"><ScaleTool name="figure">
  <ModelScaler>
    <scaling_order>measurements</scaling_order><preserve_mass_distribution>true</preserve_mass_distribution>
    <MeasurementSet><objects>
    {% for name, segment in segments.items() %}
      {% set markers = segment.markers | list + segment.get("above", []) %}
      <Measurement name="{{ name }}">
        <apply>true</apply>
        <MarkerPairSet><objects>
        {% for first in markers %}{% for second in markers[loop.index:] %}
          <MarkerPair><markers>{{ first }} {{ second }}</markers></MarkerPair>
        {% endfor %}{% endfor %}
        </objects></MarkerPairSet>
        <BodyScaleSet><objects><BodyScale name="{{ name }}"><axes>X Y Z</axes></BodyScale></objects></BodyScaleSet>
      </Measurement>
    {% endfor %}
    </objects></MeasurementSet>
  </ModelScaler>
  <MarkerPlacer><apply>false</apply></MarkerPlacer>
</ScaleTool></OpenSimDocument>
