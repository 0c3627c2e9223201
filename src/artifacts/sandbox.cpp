#include "artifacts/sandbox.hpp"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.hpp"
#include "runtime/descriptor.hpp"

namespace berth::artifacts {
namespace {

constexpr uint64_t truncate_right = uint64_t{1} << 14;  // Newer than the headers that this is built with.
constexpr uint64_t read_rights = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr uint64_t write_rights = LANDLOCK_ACCESS_FS_WRITE_FILE | truncate_right;
constexpr uint64_t create_rights = LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_DIR |
                                   LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                                   LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REFER;
constexpr uint64_t rights_on_a_file =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE | write_rights;

constexpr auto programs = std::to_array({"/usr", "/bin", "/sbin", "/lib", "/lib64"});
constexpr auto system_files = std::to_array({"/etc/ld.so.cache",      "/etc/localtime",
                                             "/etc/passwd",           "/etc/group",
                                             "/etc/nsswitch.conf",    "/etc/hosts",
                                             "/etc/host.conf",        "/etc/resolv.conf",
                                             "/etc/gai.conf",         "/etc/services",
                                             "/etc/ssl/certs",        "/etc/ssl/openssl.cnf",
                                             "/etc/ssl/cert.pem",     "/etc/pki/tls/certs",
                                             "/etc/pki/ca-trust",     "/etc/ca-certificates",
                                             "/etc/crypto-policies",  "/etc/gnutls",
                                             "/etc/gitconfig",        "/etc/ssh/ssh_config",
                                             "/etc/ssh/ssh_config.d", "/etc/ssh/ssh_known_hosts",
                                             "/dev/urandom",          "/dev/random"});
constexpr auto home_files =
    std::to_array({".gitconfig", ".config/git", ".netrc", ".ssh/config", ".ssh/known_hosts"});

// Each version of Landlock knows more rights, and refuses those of a later one.
uint64_t known_rights(long version) {
  const uint64_t last = version == 1   ? LANDLOCK_ACCESS_FS_MAKE_SYM
                        : version == 2 ? LANDLOCK_ACCESS_FS_REFER
                                       : truncate_right;
  return last * 2 - 1;
}

uint64_t rights_of(std::string_view letters) {
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  return (has('r') ? read_rights : 0) | (has('w') ? write_rights : 0) | (has('c') ? create_rights : 0) |
         (has('x') ? LANDLOCK_ACCESS_FS_EXECUTE : 0);
}

struct Rules {
  Descriptor set;
  uint64_t known = 0;

  // A path that cannot be granted stays out of reach, and whatever needs it says so.
  void allow(const std::string& path, std::string_view letters) const {
    const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
    struct stat info{};
    if (!file || fstat(file.get(), &info) != 0) return;
    const landlock_path_beneath_attr rule{
        .allowed_access = rights_of(letters) & known & (S_ISDIR(info.st_mode) ? known : rights_on_a_file),
        .parent_fd = file.get()};
    syscall(SYS_landlock_add_rule, set.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  }
};

}  // namespace

Status enter_sandbox(const std::string& writable, const std::vector<std::string>& extra_paths) {
  const long version = syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version < 1) return {};
  const landlock_ruleset_attr handled{.handled_access_fs = known_rights(version)};
  const Rules rules{
      Descriptor(static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0))),
      known_rights(version)};
  if (!rules.set) return failure("cannot isolate the download: {}", errno_text());

  rules.allow(writable, "rwc");
  rules.allow("/dev/null", "rw");
  // Removing a tree reads this. The rule lasts only while the directory is held open.
  static const Descriptor own_files(open("/proc/self/fdinfo", O_PATH | O_CLOEXEC));
  rules.allow("/proc/self/fdinfo", "r");
  for (const char* path : programs) {
    rules.allow(path, "rx");
  }
  for (const char* path : system_files) {
    rules.allow(path, "r");
  }
  for (const char* name : home_files) {
    if (const char* home = std::getenv("HOME")) rules.allow(fmt::format("{}/{}", home, name), "r");
  }
  for (const char* variable : {"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"}) {
    if (const char* path = std::getenv(variable)) rules.allow(path, "r");
  }
  for (const std::string& entry : extra_paths) {
    const size_t colon = entry.find(':', 2);
    if (colon != std::string::npos) rules.allow(entry.substr(colon + 1), entry.substr(2, colon - 2));
  }
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_landlock_restrict_self, rules.set.get(), 0) != 0) {
    return failure("cannot isolate the download: {}", errno_text());
  }
  return {};
}

}  // namespace berth::artifacts
