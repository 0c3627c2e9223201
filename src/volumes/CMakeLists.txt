berth_library(volumes USES base csi model)
# tests/simulator/break_rules.py breaks many of these rules, and a single file compiles sooner.
set_target_properties(volumes PROPERTIES UNITY_BUILD OFF)
