#include "client/payload_hook.hpp"

#include <utility>

#include "model/dispatch.hpp"

namespace berth::client {

void write_payload(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done) {
  const std::optional<DispatchPayloadConfig>& wanted = start->task.dispatch_payload;
  const std::string& payload = start->alloc->job->payload.data;
  if (!wanted || wanted->file.empty() || payload.empty()) return done({});
  const Result<std::string> path = payload_path(wanted->file);
  if (!path) return done(path.error().within("dispatch_payload"));
  start->surroundings.dependencies.directories.write_file(
      start->alloc->id, start->task.name, *path, payload, [done = std::move(done)](const Status& written) {
        done(written ? written : written.error().within("dispatch_payload"));
      });
}

}  // namespace berth::client
