#include "agent/commands.hpp"
#include "cli/run.hpp"

int main(int argc, char** argv) {
  return berth::cli::run(argc, argv, berth::agent::commands());
}
