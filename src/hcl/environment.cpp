#include "hcl/environment.hpp"

namespace berth::hcl {
namespace {

Error no_files() {
  return make_error(ErrorKind::forbidden, "functions that use the file system are not available here");
}

}  // namespace

Result<std::string> Environment::read_file(const std::string& /*path*/, size_t /*max_bytes*/) {
  return no_files();
}

Result<FileKind> Environment::file_kind(const std::string& /*path*/) {
  return no_files();
}

Result<std::vector<std::string>> Environment::list_directory(const std::string& /*path*/) {
  return no_files();
}

Result<std::string> Environment::working_directory() {
  return no_files();
}

Result<std::string> Environment::home_directory() {
  return no_files();
}

Result<std::string> Environment::random_bytes(size_t /*count*/) {
  return make_error(ErrorKind::forbidden, "functions that use random numbers are not available here");
}

}  // namespace berth::hcl
