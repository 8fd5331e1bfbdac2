// swift-tools-version: 6.0

// This is not in a folder of its own, because SwiftPM takes no sources from outside its package.

import PackageDescription

let package = Package(
    name: "Released",
    platforms: [.macOS(.v13)],
    dependencies: [.package(name: "CA2AResponse", path: "../../bindings/swift")],
    targets: [
        .testTarget(
            name: "ReleasedTests", dependencies: ["CA2AResponse"], path: "0.1.0/swift/Tests")
    ]
)
