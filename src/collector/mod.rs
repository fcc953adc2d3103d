//! The profilers: the command for a pass, the lines that mean a fault, and the importer.
