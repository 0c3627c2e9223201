#include "host/identity_links.hpp"

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/record_files.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

namespace fs = std::filesystem;

// A link has no permissions of its own, so this is what keeps the secret.
constexpr mode_t private_directory = 0700;

constexpr const char* node_link = "node-id";
constexpr const char* secret_link = "secret-id";
constexpr const char* cluster_link = "cluster-id";
constexpr const char* draft_link = "draft";

// These two leave the cause in errno.
bool remove_link(const fs::path& path) {
  return ::unlink(path.c_str()) == 0 || errno == ENOENT;
}

class IdentityLinks final : public client::IdentityBackup {
 public:
  explicit IdentityLinks(fs::path directory) : directory_(std::move(directory)) {}

  std::optional<client::NodeCredentials> load() const override {
    client::NodeCredentials found{read(node_link), read(secret_link), read(cluster_link)};
    if (found.node_id.empty() || found.secret_id.empty()) return std::nullopt;
    return found;
  }

  Status save(const client::NodeCredentials& credentials) override {
    if (load() == credentials) return {};
    // Another node's ID goes first and the new one comes last, so that no crash pairs an ID with a wrong
    // secret.
    const bool is_saved =
        make_directory() && (read(node_link) == credentials.node_id || write(node_link, "")) &&
        write(secret_link, credentials.secret_id) && write(cluster_link, credentials.cluster_id) &&
        write(node_link, credentials.node_id);
    if (!is_saved) return failure("cannot write to {}: {}", quote(directory_.native()), errno_text());
    return {};
  }

 private:
  std::string read(const char* name) const {
    std::error_code missing;
    return fs::read_symlink(directory_ / name, missing);
  }

  bool make_directory() const {
    if (::mkdir(directory_.c_str(), private_directory) == 0) return sync_directory(directory_.parent_path());
    return errno == EEXIST && ::chmod(directory_.c_str(), private_directory) == 0;
  }

  // An empty value removes the link.
  bool write(const char* name, const std::string& value) const {
    if (read(name) == value) return true;
    const fs::path link = directory_ / name;
    const fs::path draft = directory_ / draft_link;
    if (value.empty()) return remove_link(link) && sync_directory(directory_);
    return remove_link(draft) && ::symlink(value.c_str(), draft.c_str()) == 0 &&
           ::rename(draft.c_str(), link.c_str()) == 0 && sync_directory(directory_);
  }

  fs::path directory_;
};

}  // namespace

std::unique_ptr<client::IdentityBackup> make_identity_links(std::string directory) {
  return std::make_unique<IdentityLinks>(std::move(directory));
}

}  // namespace berth::host
