// What a file's name says about it. Paths are relative, with '/'.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "converter/source/source.h"

namespace seekless::converter {

std::string_view BaseName(std::string_view path);
std::string_view ParentFolder(std::string_view path);  // empty at the top
std::string_view TopFolder(std::string_view path);     // empty for a file at the top
std::string JoinPath(std::string_view folder, std::string_view name);
// Drops what would lead out of the source, as tar does when it extracts.
std::string CleanPath(std::string_view rest);
// With `mark` in front of the extension.
std::string MarkedPath(std::string_view path, std::string_view mark);

// What follows `folder` in `path`, if `path` is that folder or lies below it, however their accents are composed.
std::optional<std::string_view> PathBelow(std::string_view folder, std::string_view path);

std::string LowerCase(std::string_view text);    // of ASCII letters
std::string ExtensionOf(std::string_view path);  // in lower case, with its dot; or empty
std::string ExtensionOf(Codec codec);

std::string_view WithoutExtension(std::string_view path);

bool HasImageExtension(std::string_view path);
// Whether an extension from ExtensionOf is that of images, or of a container, in a format that Seekless does not read.
bool IsUnreadImageExtension(std::string_view extension);
bool IsUnreadContainerExtension(std::string_view extension);

// The path without .tar, .tar.gz, .zip or the like, if it ends so.
std::optional<std::string_view> ArchiveStem(std::string_view path);

// Whether the path is, or leads through, a folder that a tool or an operating system is known to keep for itself.
bool IsToolFolder(std::string_view path);
// The same for those, and for any other folder whose name starts with a dot.
bool IsJunkFolder(std::string_view path);
// Whether the file is junk only because its folder is hidden. Such a folder may as well be a class, as ".22 rifle" is.
bool IsHiddenImage(std::string_view path);

// kImage, kClassNumber, kJunk or kOther.
FileKind ClassifyFile(std::string_view path);

}  // namespace seekless::converter
