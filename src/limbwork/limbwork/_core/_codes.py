"""Every kind of warning, by its code. A released code keeps its name and its meaning."""

from typing import NamedTuple


class Kind(NamedTuple):
    """What a code means, and the setting that mends it. One that is ``expected`` is no doubt.

    Nor is a single warning that has the value ``minor``.
    """

    gist: str
    setting: str | None = None
    expected: bool = False


CODES = {
    # Recordings
    "angle-unit": Kind("the unit of the angles is in doubt", "in_degrees"),
    "angles-by-name": Kind("angles were told from lengths by their names", "model"),
    "array-layout": Kind("the layout of a bare array was inferred", "times"),
    "bag-clock": Kind("a bag's messages lack stamps"),
    "bag-frames": Kind("a bag's markers are in several frames"),
    "bag-part": Kind("only a part of a bag was read"),
    "blank-rows": Kind("blank rows were taken for missing frames"),
    "c3d-header": Kind("a C3D file's header and parameters disagree"),
    "columns-left-out": Kind("x, y and z columns with no unit were left out"),
    "gaps-filled": Kind("gaps were filled", "fill_gaps", expected=True),
    "header-count": Kind("the header's counts are wrong"),
    "header-rate": Kind("the header's rate and the times disagree", "rate"),
    "mixed-encoding": Kind("a file mixes UTF-8 and Latin-1"),
    "not-stored": Kind("the output's format can't hold all of the data"),
    "partial-markers": Kind("markers with only some of x, y and z count as hidden"),
    "plate-left-out": Kind("a force plate can't be read"),
    "plate-pressure": Kind("a centre of pressure is off its plate"),
    "rate-given": Kind("the given rate replaces the file's", "rate"),
    "repeated-rows": Kind("repeated rows were left out"),
    "scores-percent": Kind("keypoints' scores were taken for per cent", expected=True),
    "scores-unused": Kind("keypoints' scores are on no known scale, and are not used"),
    "several-subjects": Kind("the file holds several subjects", "subject"),
    "short-rows": Kind("rows end early, so their last markers count as hidden"),
    "text-columns": Kind("columns of text were left out"),
    "time-unit": Kind("the times may not be seconds", "rate"),
    "unit-unused": Kind("a title states a length unit that fits no column"),
    "units-given": Kind("the given unit replaces the file's", "units", expected=True),
    "zero-markers": Kind("markers at (0, 0, 0) count as hidden", "keep_zeros"),
    # Models and setups
    "axis-still": Kind("an axis lacks its function or its coordinate, and stays still"),
    "constraints-ignored": Kind("constraints that would bind the result are not enforced"),
    "lock-ignored": Kind("a coupled coordinate's lock is ignored"),
    "mimic-ignored": Kind("a joint mimics one that it can't follow, and moves freely"),
    "misspelt-key": Kind("what looks like a misspelt key or tag was skipped"),
    "newer-opensim": Kind("the model is from a newer OpenSim"),
    "odd-number": Kind("biorbd reads a number otherwise than it looks"),
    "open-block": Kind("a block of a bioMod is not closed"),
    "open-comment": Kind("a comment is not closed as biorbd needs it"),
    "path-moved": Kind("a path of another machine was found here"),
    "point-mass": Kind("a link with no inertia is a point mass"),
    "repeated-names": Kind("a name is repeated"),
    "setting-ignored": Kind("something in a setup is ignored"),
    "shapes-missing": Kind("some shapes can't be drawn"),
    "skewed-frame": Kind("a frame skews or mirrors"),
    "spline-flattened": Kind("a spline is smoothed until none of its shape is left"),
    "stale-tags": Kind("tags that the file's version does not have are ignored"),
    "unknown-parent": Kind("a segment with an unknown parent hangs from the ground"),
    "unknown-words": Kind("unknown words were skipped"),
    "xacro-argument-unused": Kind("a xacro file has no use for a given argument"),
    # Scaling
    "factors-unused": Kind("scale factors are not used"),
    "marker-names": Kind("OpenSim refuses some markers' names"),
    "markers-deleted": Kind("markers that the static trial lacks were deleted"),
    "markers-moved-far": Kind("markers were moved far from the model's places for them", "rename"),
    "markers-not-placed": Kind("hidden markers were not placed"),
    "measurement-skipped": Kind("a measurement lacks markers"),
    "not-scaled": Kind("parts of the model were not scaled"),
    "odd-factors": Kind("scale factors are far from 1"),
    "odd-mass": Kind("the mass is many times the model's", "mass"),
    "seldom-seen": Kind("markers show in few frames of the static trial", "time_range"),
    "static-moves": Kind("markers move during the static trial", "time_range"),
    "static-time-range": Kind("other frames of the static trial were used", "time_range"),
    "trial-unused": Kind("a trial was left out of scaling", expected=True),
    "uneven-sides": Kind("left and right scale factors differ", "measure"),
    "wrapped-lengths": Kind("wrapped muscles' lengths may differ from OpenSim's"),
    # Fitting
    "angles-unsure": Kind("the markers leave some coordinates all but open", expected=True),
    "base-moves": Kind("a limb's pinned base moves", "free_base"),
    "body-leaps": Kind("the whole body leaps from one frame to the next"),
    "chain-unit": Kind("a chain's length unit was inferred from its size"),
    "coordinates-held": Kind("coordinates were held for want of a marker"),
    "cropped": Kind("frames without the subject in view were left out", "crop", expected=True),
    "empty-frames": Kind("frames show no marker", "fill_gaps"),
    "heading-freed": Kind("the root's place in the lab was unclamped", "unclamp", expected=True),
    "jumps": Kind("angles jump between frames", "steadiness"),
    "keypoints-odd": Kind("some samples of keypoints look wrong", "clean"),
    "keypoints-removed": Kind("cleaning removed samples of keypoints", "clean", expected=True),
    "labels-swapped": Kind("left and right labels are swapped", "keep_labels"),
    "limb-jumps": Kind("a limb's angles jump more than its keypoints", "continuous"),
    "limbs-swapped": Kind("left and right markers change places for a while"),
    "marker-not-made": Kind("a renamed or virtual marker lacks its source", "virtual"),
    "markers-frozen": Kind("markers repeat their last position, and then leap"),
    "markers-lost": Kind("markers are hidden for too long to be bridged"),
    "markers-missing": Kind("markers are missing"),
    "markers-stray": Kind("markers stray far from the model"),
    "not-converged": Kind("the fit did not converge"),
    "on-limit": Kind("coordinates sit on a limit", "unclamp"),
    "poor-fit": Kind("the fit is poor"),
    "size": Kind("the markers are not of the model's size", "units"),
    "spikes": Kind("some frames fit far worse than those before"),
    "targets-short": Kind("the targets' file is shorter than the trial", "coordinates"),
    "up-axis": Kind("the up axis seems wrong", "up_axis"),
    # Smoothing and inverse dynamics
    "cannot-stand": Kind("the contacts can't hold the model still"),
    "coordinates-missing": Kind("the motion lacks coordinates"),
    "cutoff-lowered": Kind("the cutoff is not below half the rate", "cutoff"),
    "ends": Kind("the ends of a motion can't be differentiated", "cutoff"),
    "filtered-again": Kind("an adjusted motion is filtered once more", "cutoff"),
    "forces-not-modelled": Kind("forces of the model are not modelled", "exclude"),
    "large-residual": Kind("the root residual is too large for the body's weight and size"),
    "load-off-body": Kind("a load acts off its foot, or far from its body"),
    "loads-missing": Kind("the loads don't cover the motion", "time_range"),
    "loads-not-found": Kind("no file of ground reactions matches this trial", "ground_reactions"),
    "loads-sparse": Kind("the loads have far too few rows"),
    "loads-up-axis": Kind("the loads' up axis seems wrong", "loads_up_axis"),
    "loads-up-axis-detected": Kind("the loads' up axis was detected", "loads_up_axis"),
    "motion-gaps": Kind("the motion has gaps", "fill_gaps"),
    "motion-jumps": Kind("the motion's angles jump", "in_degrees"),
    "no-loads": Kind("no ground reactions are given", "loads", expected=True),
    "noise": Kind("noise dominates the accelerations", "cutoff"),
    "out-of-range": Kind("the motion is far outside the model's ranges", "in_degrees"),
    "rounded-times": Kind("rounded times add noise to the forces", "rate"),
    "torque-unit": Kind("a load's torque seems to be in N·mm"),
    "uneven-steps": Kind("uneven samples were interpolated for the filter"),
    "unknown-exclusion": Kind("a force to exclude is unknown", "exclude"),
    "up-axis-detected": Kind("the motion's up axis was detected", "up_axis"),
    "window-shortened": Kind("too few frames in a row for the filter's window", "window"),
    # Force plates and gait
    "beside-plates": Kind("a step fell beside the plates, so its moments are NaN", expected=True),
    "events-differ": Kind("a file's events don't fit the motion", "events"),
    "foot-off-plate": Kind("a foot straddles the edge of a plate", "trust_loads"),
    "loads-incomplete": Kind(
        "a step that no plate measured is taken for one in the air", "trust_loads"
    ),
    "loads-negated": Kind("the forces on the plates were turned round", expected=True),
    "loads-out-of-step": Kind("the plates and the motion seem to be on different clocks"),
    "no-contacts": Kind("no plate is stepped on", "load_data"),
    "no-cycles": Kind("the motion holds no whole gait cycle", expected=True),
    "plate-baseline": Kind("what an idle plate reads was taken off", expected=True),
    "plate-idle": Kind("an idle plate reads a force", "trust_loads"),
    "plate-shared": Kind("two feet are on one plate"),
    "plate-stray": Kind("a plate is loaded where no foot is", "feet"),
    # Predicted loads
    "feet-slide": Kind("the feet that bear predicted loads slide over the ground", "belt_speed"),
    "loads-unexplained": Kind("no contact can give what the motion needs", "contact"),
    "steps-predicted": Kind(
        "the loads of steps that missed the plates are predicted", expected=True
    ),
    # Residual reduction
    "large-adjustment": Kind(
        "fitting the loads took more change than errors of measurement explain"
    ),
    "masses-kept": Kind("the model's format can't be written, so its masses stay", "keep_model"),
    "not-adjusted": Kind("a study's trial has too few measured loads to adjust", expected=True),
    "residual-remains": Kind("an adjusted residual is over its bound", "force_cutoff"),
    # Muscles' forces
    "muscles-too-weak": Kind("the muscles can't make a joint's moment", "reserves"),
    "reserves-used": Kind("reserves make a notable share of a joint's moment", "reserves"),
    "no-muscle-forces": Kind("joint reactions count no muscle forces", "muscle_forces"),
    "fibers-balanced": Kind("fibres' lengths were solved, not taken from states", expected=True),
    "analysis-lacking": Kind("a setup asks for an analysis that Limbwork lacks", "analysis"),
    # Pose2Sim projects
    "mass-assumed": Kind("a project gives no mass for a person"),
    "not-augmented": Kind("some trials lack augmented markers, so no trial's are used"),
    "trials-left-out": Kind("trials that were not triangulated are left out"),
    # The ankle and the arm
    "no-pose": Kind("motor angles fit no pose"),
    "out-of-reach": Kind("a pose is out of the linkage's reach"),
    "unstable-muscles": Kind("the published force-velocity law is unstable", "force_velocity"),
    "unstable-step": Kind("the arm's time step is too long to be stable", "substeps"),
}
