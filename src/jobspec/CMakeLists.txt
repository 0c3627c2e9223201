berth_library(jobspec USES base hcl model)
