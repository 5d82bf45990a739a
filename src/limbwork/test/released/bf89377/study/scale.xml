<?xml version="1.0" encoding="UTF-8"?>
<OpenSimDocument Version="40000">
<ScaleTool name="figure">
  <ModelScaler>
    <scaling_order>measurements</scaling_order>
    <preserve_mass_distribution>true</preserve_mass_distribution>
    <MeasurementSet>
      <objects>
        <Measurement name="pelvis">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>ASIS_r ASIS_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>ASIS_r sacrum</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>ASIS_l sacrum</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="pelvis">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="torso">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>sternum C7</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>sternum head</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>sternum acromion_r</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>sternum acromion_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>C7 head</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>C7 acromion_r</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>C7 acromion_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>head acromion_r</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>head acromion_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>acromion_r acromion_l</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="torso">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="thigh_r">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>thigh_r knee_r</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>thigh_r knee_inner_r</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>knee_r knee_inner_r</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="thigh_r">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="shank_r">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>shin_r ankle_r</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>shin_r knee_r</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>ankle_r knee_r</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="shank_r">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="foot_r">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>heel_r toe_r</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="foot_r">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="upper_arm_r">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>arm_r elbow_r</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="upper_arm_r">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="forearm_r">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>wrist_r knuckle_r</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>wrist_r elbow_r</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>knuckle_r elbow_r</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="forearm_r">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="thigh_l">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>thigh_l knee_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>thigh_l knee_inner_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>knee_l knee_inner_l</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="thigh_l">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="shank_l">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>shin_l ankle_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>shin_l knee_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>ankle_l knee_l</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="shank_l">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="foot_l">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>heel_l toe_l</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="foot_l">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="upper_arm_l">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>arm_l elbow_l</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="upper_arm_l">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
        <Measurement name="forearm_l">
          <apply>true</apply>
          <MarkerPairSet>
            <objects>
              <MarkerPair>
                <markers>wrist_l knuckle_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>wrist_l elbow_l</markers>
              </MarkerPair>
              <MarkerPair>
                <markers>knuckle_l elbow_l</markers>
              </MarkerPair>
            </objects>
          </MarkerPairSet>
          <BodyScaleSet>
            <objects>
              <BodyScale name="forearm_l">
                <axes>X Y Z</axes>
              </BodyScale>
            </objects>
          </BodyScaleSet>
        </Measurement>
      </objects>
    </MeasurementSet>
  </ModelScaler>
  <MarkerPlacer>
    <apply>false</apply>
  </MarkerPlacer>
</ScaleTool>
</OpenSimDocument>
