// swift-tools-version: 6.0

import PackageDescription

let package = Package(
    name: "call",
    platforms: [.macOS(.v13)],
    dependencies: [.package(name: "CA2AResponse", path: "../../bindings/swift")],
    targets: [.executableTarget(name: "call", dependencies: ["CA2AResponse"])]
)
