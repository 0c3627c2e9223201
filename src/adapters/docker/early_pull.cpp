#include "docker/early_pull.hpp"

#include <memory>
#include <utility>

#include "docker/container_spec.hpp"

namespace berth::docker {
namespace {

class EarlyPull {
 public:
  EarlyPull(Context& context, std::string holder, drivers::PullCallbacks callbacks)
      : context_(context), holder_(std::move(holder)), callbacks_(std::move(callbacks)) {}
  EarlyPull(const EarlyPull&) = delete;
  EarlyPull& operator=(const EarlyPull&) = delete;
  ~EarlyPull() { context_.images.release(holder_); }

  void begin(const ImageRequest& request) {
    step_ = context_.executor.after(0s, [this, request] {
      step_ = context_.images.acquire(holder_, request,
                                      {callbacks_.progress, std::bind_front(&EarlyPull::finish, this)});
    });
  }

  void refuse(const Error& why) {
    step_ = context_.executor.after(0s, [this, why] { finish(why); });
  }

 private:
  void finish(const Result<Image>& image) {
    const auto done = std::move(callbacks_.done);
    if (image) return done({});
    const Error& why = image.error();
    done(why.kind == ErrorKind::unavailable ? why : invalid("{}", why.message));
  }

  Context& context_;
  std::string holder_;
  drivers::PullCallbacks callbacks_;
  Subscription step_;
};

}  // namespace

std::optional<Subscription> pull_early(Context& context, std::string holder, const RawJson& config,
                                       const drivers::PullCallbacks& callbacks) {
  const Result<std::optional<ImageRequest>> request = registry_request(context.options, config);
  if (request && !*request) return std::nullopt;
  auto pull = std::make_shared<EarlyPull>(context, std::move(holder), callbacks);
  request ? pull->begin(**request) : pull->refuse(request.error());
  return Subscription([pull]() mutable { pull.reset(); });
}

}  // namespace berth::docker
