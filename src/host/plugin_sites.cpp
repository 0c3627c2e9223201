#include "host/plugin_sites.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "host/file_readers.hpp"
#include "host/record_files.hpp"
#include "host/remove_tree.hpp"
#include "host/shared_mount.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

namespace fs = std::filesystem;

constexpr int64_t stderr_tail_bytes = 4096;

// Short, since a plugin that sees the node's own files must fit its socket's path into 107 bytes.
std::string name_of(const std::string& run_id) {
  constexpr size_t length = 13;
  return run_id.substr(0, length);
}

Status make_directory(const std::string& path, fs::perms mode) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, mode, error);
  if (error) return failure("cannot make the directory {}: {}", quote(path), errno_text(error.value()));
  return {};
}

// The one with the usual name, or else the only one. A link, which could lead anywhere, does not count.
std::string socket_in(const std::string& directory) {
  std::vector<std::string> sockets = names_in(directory);
  std::erase_if(sockets, [&](const std::string& name) {
    std::error_code error;
    return !fs::is_socket(fs::symlink_status(fs::path(directory) / name, error));
  });
  if (std::ranges::count(sockets, client::plugin_socket_name) > 0) sockets = {client::plugin_socket_name};
  return sockets.size() == 1 ? fmt::format("{}/{}", directory, sockets.front()) : "";
}

std::string tail_of_stderr(const std::string& alloc_root, const std::string& task) {
  const std::unique_ptr<FileReader> log = read_log(FileAccess(alloc_root, {task}), task + ".stderr",
                                                   {.offset = stderr_tail_bytes, .from_end = true});
  std::string text;
  for (Result<FilePiece> piece = log->next(); piece; piece = log->next()) {
    text += piece->data;
    if (piece->next != FilePiece::Next::more) break;
  }
  if (std::ssize(text) >= stderr_tail_bytes) text.erase(0, text.find('\n'));
  return text;
}

class Sites final : public client::PluginSites {
 public:
  Sites(std::string root, Executor& executor, ConnectToPlugin connect)
      : root_(std::move(root)), runs_(root_ + "/run"), executor_(executor), connect_(std::move(connect)) {}

  Result<client::PluginSite> prepare(const std::string& run_id, const std::string& plugin_id,
                                     PluginRoles roles, bool shares_mounts) override {
    const std::string parent = roles.node ? node_plugins_dir(root_) : root_ + "/controller";
    client::PluginSite site{socket_dir(run_id), fmt::format("{}/{}", parent, plugin_id)};
    // An image may name any user. The node's own users cannot get as far as these.
    Status made = make_directory(site.socket_dir, fs::perms::all);
    if (made)
      made = make_directory(site.volumes_dir,
                            fs::perms::owner_all | fs::perms::group_exec | fs::perms::others_exec);
    if (made && shares_mounts) made = share_mounts_in(site.volumes_dir);
    if (!made) return made.error();
    return site;
  }

  std::string find_socket(const std::string& run_id) const override { return socket_in(socket_dir(run_id)); }

  std::unique_ptr<csi::Plugin> connect(const std::string& socket_path) override {
    return connect_(socket_path);
  }

  void remember(const std::string& run_id, const CsiInfo& info) override {
    const Status written = write_record(note_path(run_id), to_json(info, JsonStyle::stored), Survives::crash);
    if (!written) log::warn("{}", written.error().message);
  }

  std::optional<CsiInfo> recall(const std::string& run_id) const override {
    const Result<std::string> text = read_record(note_path(run_id));
    const Result<CsiInfo> info = text ? from_json<CsiInfo>(*text) : text.error();
    if (!info || info->instance != run_id) return std::nullopt;
    return *info;
  }

  void read_stderr(const std::string& alloc_root, const std::string& task,
                   std::function<void(std::string)> done) override {
    compute(executor_, [alloc_root, task] { return tail_of_stderr(alloc_root, task); }, std::move(done));
  }

  void keep_only(const std::set<std::string>& run_ids, const std::set<std::string>& plugin_ids) override {
    for (const std::string& name : names_in(runs_)) {
      const auto is_its_own = [&](const std::string& run_id) { return name.starts_with(name_of(run_id)); };
      if (std::ranges::none_of(run_ids, is_its_own)) remove_later(name);
    }
    for (const std::string& id : names_in(node_plugins_dir(root_))) {
      if (!plugin_ids.contains(id)) stop_sharing_mounts_in(fmt::format("{}/{}", node_plugins_dir(root_), id));
    }
  }

 private:
  std::string socket_dir(const std::string& run_id) const { return runs_ + "/" + name_of(run_id); }
  std::string note_path(const std::string& run_id) const { return socket_dir(run_id) + ".json"; }

  // The next sweep tries again.
  void remove_later(const std::string& name) {
    compute(
        executor_, [runs = runs_, name] { return remove_tree(runs, name); },
        [](const Status& removed) {
          if (!removed)
            log::warn("cannot remove a CSI plugin's socket directory: {}", removed.error().message);
        });
  }

  std::string root_;
  std::string runs_;
  Executor& executor_;
  ConnectToPlugin connect_;
};

}  // namespace

std::unique_ptr<client::PluginSites> make_plugin_sites(std::string root, Executor& executor,
                                                       ConnectToPlugin connect) {
  return std::make_unique<Sites>(std::move(root), executor, std::move(connect));
}

}  // namespace berth::host
