#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "hcl/environment.hpp"

// Files on the machine where the command runs.
namespace berth::cli {

// Pipes are read too. Errors name the file.
Result<std::string> read_local_file(const std::string& path, size_t max_bytes);

struct InputFile {
  std::string name;  // For messages.
  std::string bytes;
};

// A job file or the like, named on the command line. "-" is standard input.
Result<InputFile> read_input(const std::string& path);

// Fails if anything is at `path` already.
Status create_local_file(const std::string& path, std::string_view content);

// All or nothing, for a file that exists. It keeps its mode, its owner and the symbolic links to it.
Status replace_local_file(const std::string& path, std::string_view content);

// What a job file's functions see. As in Nomad, relative paths start at the working directory. Only a
// file that has to be read, and is not there, is also looked for in `job_directory`.
class LocalEnvironment final : public hcl::Environment {
 public:
  LocalEnvironment(std::filesystem::path job_directory, std::string home)
      : job_directory_(std::move(job_directory)), home_(std::move(home)) {}

  Result<std::string> read_file(const std::string& path, size_t max_bytes) override;
  Result<hcl::FileKind> file_kind(const std::string& path) override;
  Result<std::vector<std::string>> list_directory(const std::string& path) override;
  Result<std::string> working_directory() override;
  Result<std::string> home_directory() override;
  Result<std::string> random_bytes(size_t count) override;

 private:
  std::filesystem::path job_directory_;
  std::string home_;
};

}  // namespace berth::cli
