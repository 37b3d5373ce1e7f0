// What a conversion takes in: its sources, label files and fields, and the catalog that it makes of them.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "converter/catalog.h"
#include "converter/held_samples.h"
#include "converter/samples/callers_source.h"
#include "converter/settings.h"
#include "system/file.h"

namespace seekless::converter {

class Intake {
 public:
  // It checks the options for fields, and opens nothing yet. `growing` is null except in an append.
  Intake(const ConvertOptions& options, const GrowingPack* growing, Notice notice);

  // Opens the sources, and reads the label files. `packing` gets what the sources ask for, or pass on from a pack.
  void Open(system::FileSystem& fs, format::Packing& packing);

  // Lists the sources, unless that is done.
  const Catalog& ListedCatalog();
  // A large archive or a caller's samples are read once only, so their listing comes from the spool.
  // `on_no_images` is called before the error for sources without any.
  void CatalogAfterReading(const Spool& spool, Part part, const std::function<void()>& on_no_images);

  // For messages.
  std::string SourcesName() const;

  const Sources& sources() const { return sources_; }
  const LabelInputs& labels() const { return labels_; }
  const FieldInputs& fields() const { return fields_; }
  // The only one of `sources()` if a caller gives the samples, and otherwise null.
  CallersSource* callers_source() const { return callers_source_; }
  // It is empty except in an append.
  const std::optional<HeldSamples>& held() const { return held_; }
  // It is empty until the sources have been listed or read.
  std::optional<Catalog>& catalog() { return catalog_; }
  bool is_listed_first() const { return is_listed_first_; }

 private:
  void OpenCallersSource(format::Packing& packing);
  SampleImages WantedImages() const;

  const ConvertOptions& options_;
  const GrowingPack* const growing_;
  const Notice notice_;
  const ListingProgress progress_;

  FieldInputs fields_;
  LabelInputs labels_;
  Sources sources_;
  CallersSource* callers_source_ = nullptr;
  ValueSources callers_values_;  // in an append, its values as the pack's fields take them
  std::optional<HeldSamples> held_;
  bool is_listed_first_ = false;
  std::optional<Catalog> catalog_;
};

}  // namespace seekless::converter
