import Foundation

private let pieceBytes = 64 << 10

extension Receipt {
    /// Bytes for `verifyReceipt` to hold against a receipt.
    public struct Content: Sendable {
        private let read: @Sendable (_ take: (Data) -> Void) async throws -> Void

        /// These bytes.
        public static func data(_ data: Data) -> Content {
            Content { take in take(data) }
        }

        /// This text, in UTF-8.
        public static func text(_ text: String) -> Content { data(Data(text.utf8)) }

        /// This file, of any size.
        public static func file(_ url: URL) -> Content {
            Content { take in
                let file = try FileHandle(forReadingFrom: url)
                defer { try? file.close() }
                while let piece = try file.read(upToCount: pieceBytes), !piece.isEmpty {
                    take(piece)
                    // A large file must not keep its thread from other tasks.
                    await Task.yield()
                    try Task.checkCancellation()
                }
            }
        }

        /// These pieces, joined, of any size in all.
        public static func stream<Pieces: AsyncSequence & Sendable>(_ pieces: Pieces) -> Content
        where Pieces.Element == Data {
            Content { take in
                for try await piece in pieces { take(piece) }
                // Some sequences end early when they are cancelled, and throw nothing.
                try Task.checkCancellation()
            }
        }

        /// Each piece fits the bridge. The first is empty, so that an empty content is checked too.
        func forEachPiece(_ take: (Data) -> Void) async throws {
            take(Data())
            try await read { data in
                for start in stride(from: data.startIndex, to: data.endIndex, by: pieceBytes) {
                    take(data[start...].prefix(pieceBytes))
                }
            }
        }
    }
}
