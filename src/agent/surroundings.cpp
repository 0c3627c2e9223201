#include "agent/surroundings.hpp"

#include "agent/data_directory.hpp"

namespace berth::agent {

Result<std::unique_ptr<Storage>> open_storage(const Surroundings& around, const std::string& directory,
                                              const sqlite::Options& options) {
  if (const Status made = make_directory(directory, 0700); !made) return made.error();
  if (!around.keeps_state) return sqlite::forgetful_storage(around.loop);
  return sqlite::open(fmt::format("{}/{}", directory, database_file), around.loop, options);
}

}  // namespace berth::agent
