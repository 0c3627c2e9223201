berth_library(model
  SOURCES
    allocation.cpp
    cluster_codecs.cpp
    number_ranges.cpp
    cron.cpp
    driver_schema.cpp
    job.cpp
    job_change.cpp
    job_defaults.cpp
    job_finding.cpp
    job_json.cpp
    job_validation.cpp
    signals.cpp
    support.cpp
    version_constraint.cpp
    validation/driver_config.cpp
    validation/networks.cpp
    validation/placement.cpp
    validation/policies.cpp
    validation/report.cpp
    validation/services.cpp
    validation/task_inputs.cpp
    validation/tasks.cpp
    validation/volumes.cpp
  USES base
  PRIVATE_USES deps::re2)
