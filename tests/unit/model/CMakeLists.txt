berth_test(model
  SOURCES
    job_defaults_test.cpp
    job_syntax_test.cpp
    support_test.cpp
  USES model)
