#include "agent/commands.hpp"
#include "artifacts/fetcher.hpp"
#include "artifacts/order.hpp"
#include "cli/run.hpp"

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == berth::artifacts::fetch_command) berth::artifacts::run_fetch_process();
  return berth::cli::run(argc, argv, berth::agent::commands());
}
