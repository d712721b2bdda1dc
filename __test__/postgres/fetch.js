// Installs PostgreSQL, so that its tests can then run with no network, and side by side.
import { installPostgres } from "./server.js";

installPostgres();
