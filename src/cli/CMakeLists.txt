berth_library(cli
  SOURCES alloc.cpp alloc_files.cpp alloc_view.cpp api.cpp console.cpp deployment.cpp
          deployment_view.cpp eval.cpp eval_view.cpp flags.cpp help.cpp job.cpp job_init.cpp job_input.cpp
          job_submit.cpp job_view.cpp layout.cpp listing.cpp local_files.cpp lookup.cpp monitor.cpp
          namespace.cpp namespace_file.cpp namespace_view.cpp node.cpp node_view.cpp output.cpp run.cpp
          session.cpp status.cpp streams.cpp system.cpp task_choice.cpp
  USES base hcl jobspec model runtime
  PRIVATE_USES net Threads::Threads)
