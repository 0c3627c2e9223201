#include "agent/commands.hpp"
#include "artifacts/fetcher.hpp"
#include "artifacts/order.hpp"
#include "cli/run.hpp"

// jemalloc's settings. With one arena, what a worker thread frees is not kept from the others.
extern "C" {
const char* malloc_conf = "narenas:1,dirty_decay_ms:2000";
}

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == berth::artifacts::fetch_command) berth::artifacts::run_fetch_process();
  return berth::cli::run(argc, argv, berth::agent::commands());
}
