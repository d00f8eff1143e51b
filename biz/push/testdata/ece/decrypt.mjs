// Reads pushes as JSON, and prints the text of each once its VAPID token has verified.
import { createECDH, createPublicKey, verify } from "node:crypto";
import { json } from "node:stream/consumers";
import ece from "http_ece";

for (const { Authorization, Body, PrivateKey, Auth } of await json(process.stdin)) {
  const [, signed, signature, sender] = /^vapid t=(.+)\.(.+), k=(.+)$/.exec(Authorization);
  const point = Buffer.from(sender, "base64url");
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
  const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  if (!verify("sha256", Buffer.from(signed), { key, dsaEncoding: "ieee-p1363" }, Buffer.from(signature, "base64url"))) {
    throw new Error("the token does not verify");
  }
  const privateKey = createECDH("prime256v1");
  privateKey.setPrivateKey(PrivateKey, "base64");
  const authSecret = Buffer.from(Auth, "base64");
  console.log(ece.decrypt(Buffer.from(Body, "base64"), { version: "aes128gcm", privateKey, authSecret }).toString());
}
