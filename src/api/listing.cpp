#include "api/listing.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <optional>
#include <utility>

#include "api/filter.hpp"

namespace berth::api {
namespace {

constexpr size_t most_rows_on_the_loop = 64;
constexpr size_t most_rows_of_a_short_list = 20'000;
constexpr size_t rows_filtered_in_a_turn = 256;
constexpr size_t piece_bytes = size_t{256} << 10;
constexpr size_t pieces_ahead = 3;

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

struct Piece {
  std::string json;
  size_t end = 0;  // The row after its last.
};

// One page of a list on its way out. Once it has given its first piece it no longer changes.
class Page {
 public:
  Page(Rows rows, ListOptions options) : rows_(std::move(rows)), options_(std::move(options)) {}

  // Goes on choosing rows. When they are all chosen, it gives the first piece.
  Result<std::optional<Piece>> take_turn() {
    if (!std::exchange(is_ordered_, true)) order_rows();
    if (Status chosen = choose_some(); !chosen) return chosen.error();
    if (!has_all_rows()) return std::optional<Piece>();
    order_ = decltype(order_)();
    if (!options_.pretty) return std::optional(write(0, size(), piece_bytes));
    return std::optional(Piece{indent_json(write(0, size(), SIZE_MAX).json) + "\n", size()});
  }

  // The JSON from row `first` up to row `end`, or until it has `enough_bytes`.
  Piece write(size_t first, size_t end, size_t enough_bytes) const {
    JsonWriter out;
    // A later piece starts as if after a value, and so with a comma.
    first == 0 ? out.begin_array() : out.raw("");
    size_t row = first;
    for (; row < end && out.size() < enough_bytes; ++row) {
      rows_.form.write(out, chosen_[row]);
    }
    if (row == size()) out.end_array();
    return {out.take(), row};
  }

  size_t size() const { return chosen_.size(); }
  const std::string& next_token() const { return next_token_; }

 private:
  void order_rows() {
    order_.reserve(rows_.count);
    for (size_t row = 0; row < rows_.count; ++row) {
      std::string position = rows_.form.position(row);
      const std::string& token = options_.next_token;
      const bool passed = !token.empty() && (options_.reverse ? position > token : position < token);
      if (!passed) order_.emplace_back(std::move(position), row);
    }
    std::ranges::sort(order_);
    if (options_.reverse) std::ranges::reverse(order_);
  }

  Status choose_some() {
    const size_t end = options_.filter ? considered_ + rows_filtered_in_a_turn : order_.size();
    while (considered_ < end && !has_all_rows()) {
      const auto& [position, row] = order_[considered_++];
      const Result<bool> wanted = options_.filter ? passes(*options_.filter, rows_, row) : true;
      if (!wanted) return wanted.error();
      if (!*wanted) continue;
      if (options_.per_page > 0 && chosen_.size() == options_.per_page) {
        next_token_ = percent_encode(position);
        considered_ = order_.size();
      } else {
        chosen_.push_back(row);
      }
    }
    return {};
  }

  bool has_all_rows() const { return considered_ == order_.size(); }

  Rows rows_;
  ListOptions options_;
  bool is_ordered_ = false;
  std::vector<std::pair<std::string, size_t>> order_;  // Each row's position and number.
  size_t considered_ = 0;
  std::vector<size_t> chosen_;
  std::string next_token_;
};

// Sends a page in order while a few pieces, each of as many rows as the first, are made ahead.
class PageStream : public std::enable_shared_from_this<PageStream> {
 public:
  PageStream(Executor& executor, std::shared_ptr<Responder> responder, Ref<Page> page, Piece first)
      : executor_(executor),
        responder_(std::move(responder)),
        page_(std::move(page)),
        rows_per_piece_(first.end),
        ordered_(first.end) {
    ready_.emplace(0, std::move(first));
  }

  void advance() {
    while (ordered_ < page_->size() && ordered_ - sent_ <= pieces_ahead * rows_per_piece_) {
      order_piece();
    }
    if (writing_) return;
    if (sent_ == page_->size()) return responder_->end();
    auto next = ready_.extract(sent_);
    if (!next) return;
    writing_ = true;
    sent_ = next.mapped().end;
    responder_->write(std::move(next.mapped().json), [self = shared_from_this()] {
      self->writing_ = false;
      self->advance();
    });
  }

 private:
  void order_piece() {
    const size_t first = std::exchange(ordered_, std::min(ordered_ + rows_per_piece_, page_->size()));
    compute(
        executor_, [page = page_, first, end = ordered_] { return page->write(first, end, SIZE_MAX); },
        [self = shared_from_this(), first](Piece piece) {
          self->ready_.emplace(first, std::move(piece));
          self->advance();
        });
  }

  Executor& executor_;
  std::shared_ptr<Responder> responder_;
  Ref<Page> page_;
  size_t rows_per_piece_;
  size_t ordered_;  // Rows before this are written, or being written.
  size_t sent_ = 0;
  bool writing_ = false;
  std::map<size_t, Piece> ready_;  // By first row.
};

// Has a page made in turns on the workers, so that a slow filter lets other lists by and ends with its
// caller.
class PageRequest : public std::enable_shared_from_this<PageRequest> {
 public:
  PageRequest(Executor& executor, Call call, Headers headers, Page page)
      : executor_(executor),
        call_(std::move(call)),
        headers_(std::move(headers)),
        page_(std::make_shared<Page>(std::move(page))) {}

  void answer_now() { go_on(page_->take_turn()); }

  void answer_later(size_t rows) {
    call_.responder()->on_abandoned([is_abandoned = is_abandoned_] { *is_abandoned = true; });
    // Sorting is not done in turns, so long lists wait in a lane of their own.
    rows > most_rows_of_a_short_list ? order_turn<Lane::long_lists>() : order_turn<Lane::short_lists>();
  }

 private:
  enum class Lane { short_lists, long_lists, filters };
  using Turn = Result<std::optional<Piece>>;

  // An executor tells lanes apart by the type of the work.
  template <Lane>
  void order_turn() {
    compute(
        executor_,
        [page = page_, is_abandoned = is_abandoned_]() -> Turn {
          if (*is_abandoned) return failure("the caller has left");
          return page->take_turn();
        },
        [self = shared_from_this()](Turn turn) { self->go_on(std::move(turn)); });
  }

  void go_on(Turn turn) {
    if (*is_abandoned_) return;
    if (!turn) return call_.fail(turn.error());
    std::optional<Piece>& first = *turn;
    if (!first) return order_turn<Lane::filters>();
    const bool whole = first->end == page_->size();
    Response response = json_response(whole ? std::move(first->json) : "");
    response.headers.merge(headers_);
    if (!page_->next_token().empty()) response.headers["X-Nomad-NextToken"] = page_->next_token();
    if (whole) return call_.responder()->send(std::move(response));
    call_.responder()->begin(std::move(response));
    std::make_shared<PageStream>(executor_, call_.responder(), page_, *std::move(first))->advance();
  }

  Executor& executor_;
  Call call_;
  Headers headers_;
  std::shared_ptr<Page> page_;
  std::shared_ptr<std::atomic<bool>> is_abandoned_ = std::make_shared<std::atomic<bool>>(false);
};

void deliver(Executor& executor, const Call& call, Headers headers, const Rows& rows) {
  Result<ListOptions> options = options_of(call);
  if (!options) return call.fail(options.error());
  const bool quick = rows.count <= most_rows_on_the_loop && !options->filter;
  const auto request =
      std::make_shared<PageRequest>(executor, call, std::move(headers), Page(rows, std::move(*options)));
  quick ? request->answer_now() : request->answer_later(rows.count);
}

}  // namespace

std::string creation_position(uint64_t create_index, std::string_view id) {
  return fmt::format("{:020}.{}", create_index, id);
}

Answer answer_rows(Executor& executor, uint64_t index, Rows rows) {
  return {index, [&executor, rows = std::move(rows)](const Call& call, Headers headers) {
            deliver(executor, call, std::move(headers), rows);
          }};
}

}  // namespace berth::api
