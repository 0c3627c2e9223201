berth_library(volumes USES base csi model)
# tests/sim/break_rules.py replaces single objects.
set_target_properties(volumes PROPERTIES UNITY_BUILD OFF)
