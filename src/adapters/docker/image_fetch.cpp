#include "docker/image_fetch.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "docker/image_calls.hpp"
#include "docker/registry_login.hpp"

namespace berth::docker {
namespace {

constexpr int max_attempts = 3;
// A task keeps only its latest events, so reports grow rarer.
constexpr Duration first_report = 10s;
constexpr Duration longest_between_reports = 2min;

// An image can be pushed and a login mended before the task's next start, so its restart policy decides.
Error may_heal(std::string_view doing, std::string_view subject, const Error& cause) {
  return make_error(ErrorKind::unavailable, "cannot {} {}: {}", doing, quote(subject), cause.message);
}

}  // namespace

bool wants_fresh_image(Flavor flavor, const ImageName& name, bool force_pull) {
  return force_pull || (flavor == Flavor::docker && name.version() == "latest");
}

ImageFetch::ImageFetch(FetchContext context, ImageRequest request, std::function<void(std::string)> progress,
                       std::function<void(Result<Image>)> done)
    : context_(context),
      request_(std::move(request)),
      progress_(std::move(progress)),
      done_(std::move(done)) {
  context_.executor.post(lifetime_.guard([this] { begin(); }));
}

std::string ImageFetch::state() const {
  return last_failure_.empty() ? report_.progress() : last_failure_;
}

void ImageFetch::begin() {
  if (request_.name.empty() && !request_.archive.empty()) return load();
  Result<ImageName> name = parse_image_name(request_.name);
  if (!name) return finish(name.error());
  name_ = *std::move(name);
  inspect(name_.reference(), [this](Result<Image> image) {
    if (!image && image.error().kind != ErrorKind::not_found) {
      return finish(may_heal("look for the image", request_.name, image.error()));
    }
    if (image && !wants_fresh_image(context_.options.flavor, name_, request_.force_pull))
      return finish(std::move(image));
    bring(image ? image->id : "");
  });
}

// Asks again if the clean-up may have taken the image since the engine answered.
void ImageFetch::inspect(const std::string& name, std::function<void(Result<Image>)> then) {
  const uint64_t removals = context_.cleaner.removal_count();
  step_ = inspect_image(context_.engine, name,
                        [this, name, removals, then = std::move(then)](Result<InspectedImage> found) {
                          if (!found) return then(found.error());
                          if (removals % 2 == 0 && removals == context_.cleaner.removal_count())
                            return then(std::move(found->image));
                          step_ = context_.executor.after(100ms, [this, name, then] { inspect(name, then); });
                        });
}

void ImageFetch::bring(const std::string& former_id) {
  expectation_ =
      context_.cleaner.expect(name_.reference(), former_id,
                              lifetime_.guard([this] { request_.archive.empty() ? log_in() : load(); }));
}

void ImageFetch::load() {
  progress_("Loading image");
  step_ = load_image(context_.engine, context_.executor, request_, report_, [this](const Status& loaded) {
    if (loaded) return confirm(request_.name.empty() ? report_.loaded() : name_.reference());
    Error error = may_heal("load the archive", request_.archive, loaded.error());
    if (loaded.error().kind == ErrorKind::forbidden || loaded.error().kind == ErrorKind::invalid)
      error.kind = ErrorKind::invalid;
    finish(std::move(error));
  });
}

void ImageFetch::log_in() {
  progress_("Downloading image");
  report_after(first_report);
  login_ = request_.login;
  if (login_) return pull();
  step_ =
      find_login(context_.executor, context_.poller, context_.options.logins, name_.registry,
                 [this](Result<std::optional<Login>> login) {
                   if (login) {
                     login_ = *std::move(login);
                   } else if (request_.auth_soft_fail) {
                     log::warn("pulling {} without a login: {}", quote(request_.name), login.error().message);
                   } else {
                     return finish(may_heal("find a login for", name_.registry, login.error()));
                   }
                   pull();
                 });
}

void ImageFetch::pull() {
  ++attempts_;
  report_ = {};
  // Podman says nothing while it checks and unpacks layers.
  const bool is_talkative = context_.options.flavor == Flavor::docker;
  const Pull pull{name_, login_, request_.verify_tls,
                  is_talkative ? context_.options.pull_activity_timeout : Duration::max()};
  step_ = pull_image(context_.engine, pull, report_, [this](const Status& pulled) {
    pulled ? confirm(name_.reference()) : pull_failed(pulled.error());
  });
}

void ImageFetch::pull_failed(const Error& error) {
  last_failure_ = error.message;
  const PullFault fault =
      error.kind == ErrorKind::unavailable ? PullFault::passing : classify_pull_fault(error.message);
  if (fault == PullFault::denied && login_ && request_.auth_soft_fail) {
    progress_("The registry refused the login; trying without it");
    login_.reset();
    return pull();
  }
  if (fault != PullFault::passing || attempts_ >= max_attempts)
    return finish(may_heal("pull", request_.name, error));
  const Duration delay = attempts_ * 1s;
  progress_(fmt::format("Trying the download again in {}: {}", format_duration(delay), error.message));
  step_ = context_.executor.after(delay, [this] { pull(); });
}

void ImageFetch::confirm(const std::string& name) {
  inspect(name, [this](Result<Image> image) {
    if (image) return finish(std::move(image));
    if (request_.archive.empty()) return pull_failed({ErrorKind::unavailable, image.error().message});
    if (image.error().kind != ErrorKind::not_found)
      return finish(may_heal("look for the image", request_.name, image.error()));
    finish(invalid("the archive {} holds {}, and no image {}", quote(request_.archive),
                   quote(report_.loaded()), quote(request_.name)));
  });
}

void ImageFetch::report_after(Duration delay) {
  next_report_ = context_.executor.after(delay, [this, delay] {
    progress_("Downloading image: " + report_.progress());
    report_after(std::min(2 * delay, longest_between_reports));
  });
}

void ImageFetch::finish(Result<Image> image) {
  next_report_ = {};
  std::exchange(done_, nullptr)(std::move(image));
}

}  // namespace berth::docker
