#include "api/listing.hpp"

#include <algorithm>
#include <optional>

#include "api/filter.hpp"

namespace berth::api {
namespace {

constexpr size_t most_rows_on_the_loop = 64;
constexpr size_t piece_bytes = size_t{256} << 10;

struct ListOptions {
  std::optional<Filter> filter;
  size_t per_page = 0;
  std::string next_token;
  bool reverse = false;
  bool pretty = false;
};

Result<ListOptions> options_of(const Call& call) {
  const Result<int64_t> per_page = call.integer("per_page");
  const Result<bool> reverse = call.flag("reverse");
  const Result<bool> pretty = call.flag("pretty");
  Result<std::string> token = percent_decode(call.text("next_token"));
  if (!per_page) return per_page.error();
  if (*per_page < 0) return invalid("the parameter per_page cannot be negative");
  if (!reverse) return reverse.error();
  if (!token) return token.error().within("the parameter next_token");

  ListOptions options{.per_page = static_cast<size_t>(*per_page),
                      .next_token = std::move(*token),
                      .reverse = *reverse,
                      .pretty = pretty && *pretty};
  if (const std::string expression = call.text("filter"); !trim(expression).empty()) {
    Result<Filter> filter = Filter::parse(expression);
    if (!filter) return filter.error();
    options.filter = std::move(*filter);
  }
  return options;
}

Result<bool> passes(const Filter& filter, const Rows& rows, size_t row) {
  JsonWriter out;
  rows.form.write_for_filter(out, row);
  const Result<JsonDocument> document = JsonDocument::parse(out.take());
  if (!document) return document.error();
  return filter.matches(document->root());
}

// One page of a list on its way out. Only one thread uses it at a time.
class Page {
 public:
  Page(Rows rows, ListOptions options) : rows_(std::move(rows)), options_(std::move(options)) {}

  Status choose_rows() {
    std::vector<std::pair<std::string, size_t>> order;
    order.reserve(rows_.count);
    for (size_t row = 0; row < rows_.count; ++row) {
      std::string position = rows_.form.position(row);
      const std::string& token = options_.next_token;
      const bool passed = !token.empty() && (options_.reverse ? position > token : position < token);
      if (!passed) order.emplace_back(std::move(position), row);
    }
    std::ranges::sort(order);
    if (options_.reverse) std::ranges::reverse(order);

    for (const auto& [position, row] : order) {
      const Result<bool> wanted = options_.filter ? passes(*options_.filter, rows_, row) : true;
      if (!wanted) return wanted.error();
      if (!*wanted) continue;
      if (options_.per_page > 0 && chosen_.size() == options_.per_page) {
        next_token_ = percent_encode(position);
        break;
      }
      chosen_.push_back(row);
    }
    out_.begin_array();
    return {};
  }

  std::string next_piece() {
    while (!finished() && (options_.pretty || out_.size() < piece_bytes)) {
      rows_.form.write(out_, chosen_[written_++]);
    }
    if (finished()) out_.end_array();
    return options_.pretty ? indent_json(out_.take()) + "\n" : out_.take();
  }

  bool finished() const { return written_ == chosen_.size(); }
  const std::string& next_token() const { return next_token_; }

 private:
  Rows rows_;
  ListOptions options_;
  std::vector<size_t> chosen_;
  size_t written_ = 0;
  std::string next_token_;
  JsonWriter out_;
};

// Writes `piece` and makes the next one meanwhile. Whichever of the two ends last goes on.
void send_pieces(Executor& executor, const std::shared_ptr<Responder>& responder,
                 const std::shared_ptr<Page>& page, std::string piece) {
  if (page->finished()) return responder->write(std::move(piece), [responder] { responder->end(); });
  struct Progress {
    bool written = false;
    std::optional<std::string> next;
  };
  const auto progress = std::make_shared<Progress>();
  const auto go_on = [&executor, responder, page, progress] {
    if (progress->written && progress->next)
      send_pieces(executor, responder, page, std::move(*progress->next));
  };
  compute(
      executor, [page] { return page->next_piece(); },
      [progress, go_on](std::string next) {
        progress->next = std::move(next);
        go_on();
      });
  responder->write(std::move(piece), [progress, go_on] {
    progress->written = true;
    go_on();
  });
}

void deliver(Executor& executor, const Call& call, Headers headers, const Rows& rows) {
  Result<ListOptions> options = options_of(call);
  if (!options) return call.fail(options.error());
  const bool quick = rows.count <= most_rows_on_the_loop && !options->filter;
  const auto page = std::make_shared<Page>(rows, std::move(*options));

  const auto first_piece = [page]() -> Result<std::string> {
    if (Status chosen = page->choose_rows(); !chosen) return chosen.error();
    return page->next_piece();
  };
  auto send = [&executor, call, page, headers = std::move(headers)](Result<std::string> piece) mutable {
    if (!piece) return call.fail(piece.error());
    Response response = json_response(page->finished() ? std::move(*piece) : "");
    response.headers.merge(headers);
    if (!page->next_token().empty()) response.headers["X-Nomad-NextToken"] = page->next_token();
    if (page->finished()) return call.responder()->send(std::move(response));
    call.responder()->begin(std::move(response));
    send_pieces(executor, call.responder(), page, std::move(*piece));
  };
  if (quick) return send(first_piece());
  compute(executor, first_piece, std::move(send));
}

}  // namespace

Answer answer_rows(Executor& executor, uint64_t index, Rows rows) {
  return {index, [&executor, rows = std::move(rows)](const Call& call, Headers headers) {
            deliver(executor, call, std::move(headers), rows);
          }};
}

}  // namespace berth::api
