#include "docker/images.hpp"

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "docker/image_cleaner.hpp"
#include "docker/image_fetch.hpp"

namespace berth::docker {
namespace {

// A task with another login gets a pull of its own, so that it neither suffers nor profits from this one's.
bool can_share(const ImageRequest& left, const ImageRequest& right) {
  const auto essence = [](const ImageRequest& request) {
    return std::tie(request.name, request.force_pull, request.login, request.auth_soft_fail,
                    request.verify_tls, request.archive, request.archive_root);
  };
  return essence(left) == essence(right);
}

class SharedImages final : public Images {
 public:
  SharedImages(Options options, std::unique_ptr<ImageCleaner> cleaner, Engine& engine, Executor& executor,
               Poller& poller)
      : options_(std::move(options)),
        cleaner_(std::move(cleaner)),
        context_{options_, engine, executor, poller, *cleaner_} {}

  Subscription acquire(const std::string& holder, ImageRequest request, ImageCallbacks callbacks) override {
    const uint64_t id = ++last_waiter_;
    const Duration timeout = request.timeout;
    Work& work = work_for(std::move(request));
    waiters_[id] = {holder, &work, std::move(callbacks),
                    context_.executor.after(timeout, [this, id, timeout] { time_out(id, timeout); })};
    if (!work.last_report.empty()) tell(id, work.last_report);
    return Subscription(lifetime_.guard([this, id] { leave(id); }));
  }

  void hold(const std::string& holder, const std::string& image_id) override {
    cleaner_->hold(holder, image_id);
  }
  void release(const std::string& holder) override { cleaner_->release(holder); }

 private:
  struct Work {
    ImageRequest request;
    std::unique_ptr<ImageFetch> fetch;  // Null once it has ended.
    std::string last_report;
  };

  struct Waiter {
    std::string holder;
    Work* work = nullptr;
    ImageCallbacks callbacks;
    Subscription deadline;
  };

  Work& work_for(ImageRequest request) {
    const auto known = std::ranges::find_if(
        works_, [&](const Work& work) { return work.fetch && can_share(work.request, request); });
    if (known != works_.end()) return *known;
    Work& work = works_.emplace_back(Work{.request = request});
    work.fetch = std::make_unique<ImageFetch>(
        context_, std::move(request),
        [this, &work](std::string message) { report(work, std::move(message)); },
        [this, &work](const Result<Image>& image) { conclude(work, image); });
    return work;
  }

  std::vector<uint64_t> waiters_of(const Work& work) const {
    std::vector<uint64_t> ids;
    for (const auto& [id, waiter] : waiters_) {
      if (waiter.work == &work) ids.push_back(id);
    }
    return ids;
  }

  void report(Work& work, std::string message) {
    work.last_report = std::move(message);
    for (const uint64_t id : waiters_of(work)) {
      tell(id, work.last_report);
    }
  }

  // Later, because the waiter may leave in its callback, which can end the fetch that is reporting.
  void tell(uint64_t id, std::string message) {
    context_.executor.post(lifetime_.guard([this, id, message = std::move(message)] {
      const auto waiter = waiters_.find(id);
      if (waiter == waiters_.end() || !waiter->second.callbacks.progress) return;
      const auto progress = waiter->second.callbacks.progress;
      progress(message, {{"image", waiter->second.work->request.name}});
    }));
  }

  // The work stays listed until its last waiter has been answered.
  void conclude(Work& work, const Result<Image>& image) {
    const std::unique_ptr<ImageFetch> ended = std::move(work.fetch);
    for (const uint64_t id : waiters_of(work)) {
      answer(id, image);
    }
  }

  void time_out(uint64_t id, Duration timeout) {
    const Work& work = *waiters_.at(id).work;
    answer(id, make_error(ErrorKind::unavailable,
                          "the image {} did not arrive within the image_pull_timeout of {} ({})",
                          quote(work.request.name), format_duration(timeout), work.fetch->state()));
  }

  void answer(uint64_t id, const Result<Image>& image) {
    const auto waiter = waiters_.find(id);
    if (waiter == waiters_.end()) return;
    if (image) cleaner_->hold(waiter->second.holder, image->id);
    const auto done = std::move(waiter->second.callbacks.done);
    leave(id);
    done(image);
  }

  void leave(uint64_t id) {
    const auto waiter = waiters_.extract(id);
    if (!waiter) return;
    const Work* work = waiter.mapped().work;
    if (waiters_of(*work).empty()) works_.remove_if([&](const Work& other) { return &other == work; });
  }

  Options options_;
  std::unique_ptr<ImageCleaner> cleaner_;
  FetchContext context_;
  std::list<Work> works_;
  std::map<uint64_t, Waiter> waiters_;
  uint64_t last_waiter_ = 0;
  Lifetime lifetime_;
};

}  // namespace

Result<std::unique_ptr<Images>> make_images(const Options& options, std::string ledger_path, Engine& engine,
                                            Executor& executor, Poller& poller) {
  auto cleaner = ImageCleaner::open(options.gc, std::move(ledger_path), engine, executor);
  if (!cleaner) return cleaner.error();
  return std::make_unique<SharedImages>(options, *std::move(cleaner), engine, executor, poller);
}

}  // namespace berth::docker
