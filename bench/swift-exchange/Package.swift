// swift-tools-version: 6.0

import PackageDescription

let package = Package(
    name: "exchange",
    platforms: [.macOS(.v13)],
    dependencies: [.package(name: "CA2AResponse", path: "../../bindings/swift")],
    targets: [.executableTarget(name: "exchange", dependencies: ["CA2AResponse"])]
)
