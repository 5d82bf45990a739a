version: 1
model: figure.osim
setups: {scale: scale.xml, loads: loads.xml}
participants: {table: participants.csv, mass: kilos, key: [participant]}
static: data/{participant}_static.trc
static_time_range: [0, 0.02]
trials: data/{participant}/{trial}.trc
exclude: ["data/*/old_*.trc"]
ground_reactions: data/{participant}/{trial}_grf.mot
up_axis: Y
loads_up_axis: auto
units: m
rate: 100
fill_gaps: 0.05
keep_zeros: true
steadiness: 1e-7
unclamp: [knee_flexion_r]
smoothing: {method: savgol, window: 11, order: 1}
output: results
