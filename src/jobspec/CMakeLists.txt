berth_library(jobspec
  SOURCES api_json.cpp block_reader.cpp field_walker.cpp free_form.cpp hcl_in_json.cpp job_decoder.cpp
          job_file.cpp place.cpp values.cpp
  USES base hcl model)
