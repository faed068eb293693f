import { defineSandbox } from "eve/sandbox";
import { MoonboxSandbox } from "../lib/moonbox.mjs";

export const environment = MoonboxSandbox.environment({ definition: "sandbox.lua" });

export default defineSandbox(() => environment.open());
