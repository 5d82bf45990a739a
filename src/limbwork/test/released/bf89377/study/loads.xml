<?xml version="1.0" encoding="UTF-8"?>
<OpenSimDocument Version="40000">
<ExternalLoads>
  <objects>
    <ExternalForce name="right">
      <applied_to_body>foot_r</applied_to_body>
      <force_expressed_in_body>ground</force_expressed_in_body>
      <point_expressed_in_body>ground</point_expressed_in_body>
      <force_identifier>right_force_v</force_identifier>
      <point_identifier>right_force_p</point_identifier>
      <torque_identifier>right_torque_</torque_identifier>
    </ExternalForce>
    <ExternalForce name="left">
      <applied_to_body>foot_l</applied_to_body>
      <force_expressed_in_body>ground</force_expressed_in_body>
      <point_expressed_in_body>ground</point_expressed_in_body>
      <force_identifier>left_force_v</force_identifier>
      <point_identifier>left_force_p</point_identifier>
      <torque_identifier>left_torque_</torque_identifier>
    </ExternalForce>
  </objects>
</ExternalLoads>
</OpenSimDocument>
