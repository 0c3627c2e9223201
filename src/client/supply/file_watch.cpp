#include "client/supply/file_watch.hpp"

#include <memory>
#include <utility>

namespace berth::client {
namespace {

constexpr Duration file_poll_interval = 2s;

class FileWatch {
 public:
  FileWatch(const Surroundings& around, std::string alloc_id, Result<FilePlace> place, Listener listener)
      : around_(around),
        alloc_id_(std::move(alloc_id)),
        place_(std::move(place)),
        listener_(std::move(listener)) {
    timer_ = around_.executor().after(0s, [this] { look(); });
  }

 private:
  void look() {
    if (!place_) return listener_(place_.error());
    around_.dependencies.task_files->read(
        alloc_id_, *place_,
        lifetime_.guard([this](Result<std::string> content) { take(std::move(content)); }));
  }

  void take(Result<std::string> content) {
    timer_ = around_.executor().after(file_poll_interval, [this] { look(); });
    if (!content && content.error().kind != ErrorKind::not_found) {
      latest_ = nullptr;
      return listener_(content.error());
    }
    tmpl::Answer answer{content.ok(), content ? *std::move(content) : ""};
    if (latest_ && *latest_ == answer) return;
    latest_ = share(std::move(answer));
    listener_(latest_);
  }

  Surroundings around_;
  std::string alloc_id_;
  Result<FilePlace> place_;
  Listener listener_;
  Ref<tmpl::Answer> latest_;
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace

Result<FilePlace> place_of_file(const Surroundings& around, const Allocation& alloc, const Task& task,
                                const std::string& path) {
  const std::string task_directory =
      around.dependencies.directories.root_of(alloc.id) + "/" + task.name + "/";
  if (!path.starts_with('/')) return FilePlace{task.name, path};
  if (path.starts_with(task_directory))
    return FilePlace{task.name, "./" + path.substr(task_directory.size())};
  const drivers::Driver* const driver = around.driver(task.driver);
  const bool has_own_root = driver != nullptr && driver->file_view() != drivers::FileView::host;
  if (has_own_root && (path.starts_with("/local/") || path.starts_with("/secrets/")))
    return FilePlace{task.name, "." + path};
  if (!around.settings.templates.file_sandbox) return FilePlace{"", path};
  return Error{ErrorKind::forbidden,
               "it is outside the task's directory, and this node has not set template.disable_file_sandbox"};
}

Subscription watch_file(const Surroundings& around, const std::string& alloc_id, Result<FilePlace> place,
                        Listener listener) {
  auto watch = std::make_shared<FileWatch>(around, alloc_id, std::move(place), std::move(listener));
  return Subscription([watch]() mutable { watch.reset(); });
}

}  // namespace berth::client
