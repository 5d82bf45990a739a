<?xml version="1.0" encoding="UTF-8"?>
<OpenSimDocument Version="40000"><ExternalLoads><objects>
{% for side in ("right", "left") %}
  <ExternalForce name="{{ side }}">
    <applied_to_body>foot_{{ side[0] }}</applied_to_body>
    <force_expressed_in_body>ground</force_expressed_in_body><force_identifier>{{ side }}_force_v</force_identifier>
    <point_expressed_in_body>ground</point_expressed_in_body><point_identifier>{{ side }}_force_p</point_identifier>
    <torque_identifier>{{ side }}_torque_</torque_identifier>
  </ExternalForce>
{% endfor %}
</objects></ExternalLoads></OpenSimDocument>
